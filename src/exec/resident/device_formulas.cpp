#include "src/exec/resident/device_formulas.hpp"

#include "config.h"

namespace windrow::engine {
namespace {

void compute_here(const ops::Formula& formula, ops::Computed to,
                  [[maybe_unused]] ops::Device device) {
#ifdef WINDROW_CUDA
    if (device.stream != nullptr) {
        return ops::compute_on_cuda(formula, to, device);
    }
#endif
    ops::compute_on_cpu(formula, to);
}

} // namespace

Slice DeviceFormulas::computed(const std::vector<Slice>& inputs, Type type, std::int64_t rows,
                               const Bind& bind, Submission& step) {
    Slice to = temporary_column(type, rows, true);
    const runtime::Handle faults = watched();
    KernelTask(runtime::JobKind::compute, rows)
        .uses(STARPU_R, inputs)
        .uses(STARPU_W, {to.values, to.valid, faults})
        .submit(step, [=](ops::Device device) {
            std::vector<Array> arrays;
            for (const Slice& column : inputs) {
                const ops::Piece own = local(column);
                arrays.push_back(Array::borrow(own.type, own.values, own.valid));
            }
            ops::Formula formula = bind(arrays);
            ops::table::fill_steps(local(faults), sizeof(codelets::Faults) / sizeof(std::int64_t),
                                   -1, 0, device);
            formula.first_fault = &local<codelets::Faults>(faults)->fault;
            compute_here(formula, {local<std::uint64_t>(to.values), local<std::uint8_t>(to.valid)},
                         device);
        });
    step.fetch(faults);
    return to;
}

Slice DeviceFormulas::derived(const Derivation& derivation, const std::vector<Slice>& inputs,
                              std::int64_t rows, Submission& step) {
    std::vector<Array> types;
    types.reserve(inputs.size());
    for (const Slice& input : inputs) {
        types.push_back({input.type, {}, {}});
    }
    const auto bind = [&derivation, rows](const auto& arrays) {
        return derivation.formula(arrays, rows);
    };
    return computed(inputs, derivation.type(types), rows, bind, step);
}

const runtime::Handle& DeviceFormulas::watched() {
    return faults_.emplace_back(std::vector<codelets::Faults>(1)).handle;
}

bool DeviceFormulas::any_fault() const {
    return std::ranges::any_of(faults_, [](const Shared<codelets::Faults>& faults) {
        return failure_in(faults.values().front(), {}, "").has_value();
    });
}

} // namespace windrow::engine
