#include "codelets/effort.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>
#include <starpu.h>

#include "codelets/ops/type_names.hpp"

namespace windrow::codelets {

std::int64_t rows_read(const Arguments& arguments) {
    if (arguments.stage >= Stage::segments) {
        return arguments.table.shape.rows;
    }
    return arguments.spans[0].size() + arguments.spans[1].size();
}

std::string label_of(const Arguments& arguments) {
    const auto about = [](std::int64_t count) { return std::bit_ceil<std::uint64_t>(count); };
    const VectorBuffers& input = arguments.inputs[0].pieces[0];
    std::string label(ops::name_of(input.type));
    label += input.valid != no_buffer ? " with gaps" : "";
    for (const Pass& pass : passes_of(arguments)) {
        label += fmt::format(" {}", pass.op.name);
    }
    const auto add = [&](std::string_view name, std::uint64_t count) {
        label += count > 1 ? fmt::format(", {} {}", name, count) : "";
    };
    add("results", arguments.result_count * plans_of(arguments).size());
    add("operations", arguments.program.size);
    add("series", arguments.series.size());
    if (arguments.stage == Stage::evaluate) {
        add("width", about(std::min(arguments.ranges.width, ops::endless)));
        add("stride", about(std::min(arguments.ranges.step, ops::endless)));
    } else if (arguments.stage >= Stage::segments) {
        add("longest", about(arguments.table.shape.longest));
    }
    return label;
}

std::uint32_t footprint_of(starpu_task* task) {
    const Arguments& arguments = *static_cast<const Arguments*>(task->cl_arg);
    std::uint32_t hash = 0;
    const auto mix = [&](auto value) {
        hash = starpu_hash_crc32c_be(static_cast<std::uint32_t>(value), hash);
    };
    for (const Pass& pass : passes_of(arguments)) {
        hash = starpu_hash_crc32c_string(pass.op.name, hash);
        mix(pass.op.state_bytes);
    }
    mix(arguments.stage);
    if (!arguments.series.empty()) {
        mix(size_class(arguments.series.size()));
    }
    mix(arguments.result_count * plans_of(arguments).size());
    mix(arguments.program.size);
    mix(arguments.inputs[0].pieces[0].type);
    mix(arguments.inputs[0].pieces[0].valid != no_buffer);
    if (arguments.stage == Stage::evaluate) {
        const ops::Span hull = arguments.ranges.hull(arguments.outputs);
        mix(size_class(arguments.outputs.size()));
        mix(size_class(hull.size() - arguments.parts[0].rows.size()));
        mix(arguments.ranges.step == 1 && arguments.listed == no_buffer);
        mix(size_class(std::min(arguments.ranges.width, ops::block_rows)) / 4);
    } else if (arguments.stage >= Stage::segments) {
        mix(size_class(arguments.table.shape.rows));
        mix(size_class(arguments.table.shape.outputs) / 2);
    } else {
        mix(arguments.stage == Stage::merge ? arguments.part_count
                                            : size_class(arguments.whole.rows.size()));
    }
    return hash;
}

// About 4 log2(size). StarPU asks in the host's floating-point environment, so in integers.
std::uint32_t size_class(std::int64_t size) {
    const auto number = static_cast<std::uint64_t>(std::max<std::int64_t>(size, 0) + 1);
    const int zeros = std::countl_zero(number);
    return static_cast<std::uint32_t>(4 * (63 - zeros) + (number << zeros >> 61 & 3));
}

Effort effort_per_row(const ops::Operator& op, double outputs) {
    if (op.needs_rows) {
        return {10e-9 + 20e-9 * outputs, 0.35e-9};
    }
    const double words = static_cast<double>(op.state_bytes) / sizeof(double);
    return {words * (0.5e-9 + 0.25e-9 * words * outputs),
            words * (1e-12 + 1e-12 * words * outputs)};
}

Effort effort_of(const Arguments& first) {
    const auto rows = static_cast<double>(rows_read(first));
    const double outputs = static_cast<double>(first.outputs.size()) / std::max(rows, 1.0);
    const double all = rows * static_cast<double>(std::max<std::int64_t>(first.series.size(), 1));
    Effort effort = for_a_task;
    const auto add = [&](Effort each) {
        effort = {effort.on_core + all * each.on_core, effort.on_gpu + all * each.on_gpu};
    };
    for (const Arguments& arguments : plans_of(first)) {
        add({0.2e-9 * arguments.program.size, 1e-12 * arguments.program.size});
        for (const Pass& pass : passes_of(arguments)) {
            add(effort_per_row(pass.op, outputs));
        }
    }
    return effort;
}

} // namespace windrow::codelets
