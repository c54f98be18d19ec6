#include "codelets/codelet.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <exception>
#include <memory>
#include <vector>

#include "codelets/effort.hpp"
#include "codelets/environment.hpp"
#include "codelets/formula/formula.hpp"
#include "codelets/ops/summary.hpp"
#include "codelets/team.hpp"
#include "codelets/unpacker.hpp"
#include "config.h"

namespace windrow::codelets {
namespace {

// `kernels` are an ops::Kernels, or a team's.
template <class Kernels>
void run(const Unpacker& unpacker, const Arguments& arguments, const Pass& pass,
         const Kernels& kernels, ops::Device device) {
    switch (arguments.stage) {
    case Stage::summarise:
        return kernels.summarise(unpacker.job(pass), unpacker.summary(arguments.whole, pass),
                                 device);
    case Stage::merge:
        return kernels.merge(unpacker.merge(pass), device);
    case Stage::evaluate:
        return kernels.evaluate(unpacker.job(pass), device);
    case Stage::withdraw:
        return; // it has no passes
    case Stage::segments:
    case Stage::fold:
        return kernels.segments(unpacker.segment_job(pass), device);
    }
}

// Whether a GPU totals the task's expression straight from its inputs.
bool is_fused(const Arguments& arguments) {
    const ops::Span rows = arguments.whole.rows;
    return arguments.stage == Stage::summarise && can_fuse(arguments) &&
           Unpacker(arguments, nullptr).formula(arguments.operands[0], rows).rows.holds(rows);
}

void report(const Arguments& arguments, const char* reason) {
    if (arguments.failures != nullptr) {
        arguments.failures->fail(reason);
    }
}

// StarPU passes a parallel task only the buffers that have a home in host memory.
std::vector<void*> buffers_of_team() {
    starpu_task* const task = starpu_task_get_current();
    std::vector<void*> buffers(STARPU_TASK_GET_NBUFFERS(task));
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        buffers[i] = starpu_data_get_interface_on_node(STARPU_TASK_GET_HANDLE(task, i),
                                                       starpu_worker_get_local_memory_node());
    }
    return buffers;
}

// When the series of a panel share a job: if none has more than `longest` rows, up to `rows` in
// all. A core's sliding kernel works in whole blocks, and a GPU's launch takes as long as many
// rows.
struct Sharing {
    std::int64_t longest;
    std::int64_t rows;

    // 0 if each has a job of its own.
    std::int64_t series_in_job(const Arguments& arguments) const {
        const bool shared = arguments.stage == Stage::evaluate && arguments.series.size() > 1 &&
                            arguments.ranges.rows <= longest;
        return shared ? std::min(rows / arguments.ranges.rows, arguments.series.size()) : 0;
    }
};
constexpr Sharing sharing_on_cpu{1 << 8, 1 << 13};
constexpr Sharing sharing_on_gpu{1 << 16, 1 << 22};

std::int64_t series_count(const Arguments& arguments) {
    return std::max<std::int64_t>(arguments.series.size(), 1);
}

// Calls `compute(unpacker, arguments)` once, or as often as a panel needs.
template <class Compute>
void run_series(const Arguments& arguments, void** buffers, Sharing sharing,
                const Compute& compute) {
    const std::int64_t count = series_count(arguments);
    if (const std::int64_t shared = sharing.series_in_job(arguments);
        shared > 0 && Unpacker(arguments, buffers).is_dense()) {
        for (std::int64_t first = 0; first < count; first += shared) {
            const Arguments several = as_segments(arguments, std::min(shared, count - first));
            Unpacker unpacker(several, buffers, first);
            compute(unpacker, several);
        }
        return;
    }
    for (std::int64_t series = 0; series < count; ++series) {
        Unpacker unpacker(arguments, buffers, series);
        compute(unpacker, arguments);
    }
}

// The same for each of a task's plans. Returns whether its results are sure to be wrong.
template <class Compute>
bool run_plans(const Arguments& first, void** buffers, Sharing sharing, const Compute& compute) {
    if (first.failures != nullptr && first.failures->cancelled()) {
        return false;
    }
    if (first.stage == Stage::withdraw) {
        return first.unconditional || first.failures->spoilt();
    }
    try {
        for (const Arguments& arguments : plans_of(first)) {
            run_series(arguments, buffers, sharing, compute);
        }
    } catch (const std::exception& error) {
        report(first, error.what());
        return true;
    }
    return false;
}

template <class Visit>
void for_each_result(const Arguments& first, void** buffers, const Visit& visit) {
    for (const Arguments& arguments : plans_of(first)) {
        for (int i = 0; i < arguments.result_count && !arguments.outputs.empty(); ++i) {
            for (std::int64_t series = 0; series < series_count(arguments); ++series) {
                visit(Unpacker(arguments, buffers, series).result(i));
            }
        }
    }
}

void run_passes_in_team(int threads, Unpacker& unpacker, const Arguments& arguments) {
    const std::size_t operand_bytes = unpacker.operand_bytes();
    const auto memory =
        std::make_unique_for_overwrite<char[]>(operand_bytes + unpacker.window_bytes());
    unpacker.compute_operands(memory.get(), [&](const ops::Formula& formula, ops::Computed to) {
        compute_in_team(threads, formula, to);
    });
    unpacker.list_windows(
        memory.get() + operand_bytes,
        [](void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); });
    for (const Pass& pass : passes_of(arguments)) {
        run(unpacker, arguments, pass, TeamKernels{pass.op, threads}, {});
    }
}

void run_on_cpu(void** given, void* packed) {
    const StandardEnvironment standard;
    const Arguments& first = *static_cast<const Arguments*>(packed);
    const int threads = starpu_combined_worker_get_size();
    std::vector<void*> found = threads > 1 ? buffers_of_team() : std::vector<void*>();
    void** const buffers = threads > 1 ? found.data() : given;
    auto* const faults = Unpacker(first, buffers).pointer<Faults>(first.faults);
    if (faults != nullptr) {
        *faults = {};
    }
    const bool wrong =
        run_plans(first, buffers, sharing_on_cpu, std::bind_front(run_passes_in_team, threads));
    // No `withdraw` task follows one that computes a whole query.
    if (wrong || (first.plan_count > 0 && faults->fault != ops::no_fault)) {
        for_each_result(first, buffers, ops::make_missing);
    }
}

#ifdef WINDROW_CUDA
constexpr bool with_cuda = true;

// Each pass has a part of the scratch for its tree.
void summarise_fused(const Unpacker& unpacker, const Arguments& arguments, cudaStream_t stream) {
    ops::FusedPasses fused;
    char* scratch = unpacker.pointer<char>(arguments.scratch);
    for (const Pass& pass : passes_of(arguments)) {
        fused.passes[fused.count++] = {static_cast<ops::OperatorId>(pass.fusable), pass.parameters,
                                       scratch};
        scratch += aligned(pass.op.cuda.summarise_scratch(arguments.whole.rows));
    }
    ops::total_blocks_on_cuda(unpacker.formula(arguments.operands[0], arguments.whole.rows), fused,
                              {stream});
    for (int p = 0; p < fused.count; ++p) {
        const Pass& pass = arguments.passes[p];
        ops::Job job = unpacker.job(pass);
        job.blocks_totalled = true;
        pass.op.cuda.summarise(job, unpacker.summary(arguments.whole, pass),
                               {stream, fused.passes[p].nodes});
    }
}

void run_passes(Unpacker& unpacker, const Arguments& arguments, cudaStream_t stream) {
    unpacker.compute_operands(unpacker.pointer<char>(arguments.scratch),
                              [&](const ops::Formula& formula, ops::Computed to) {
                                  ops::compute_on_cuda(formula, to, {stream});
                              });
    char* rest = unpacker.pointer<char>(arguments.scratch) + unpacker.operand_bytes();
    // A copy from pageable memory has read its source by the time that it returns.
    unpacker.list_windows(rest, [&](void* to, const void* from, std::size_t bytes) {
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    });
    rest += unpacker.window_bytes();
    for (const Pass& pass : passes_of(arguments)) {
        run(unpacker, arguments, pass, pass.op.cuda, {stream, rest});
    }
}

void run_on_cuda(void** buffers, void* packed) {
    const StandardEnvironment standard;
    const Arguments& first = *static_cast<const Arguments*>(packed);
    cudaStream_t stream = starpu_cuda_get_local_stream();
    cudaGetLastError(); // not ours, if there is one
    auto* const faults = Unpacker(first, buffers).pointer<Faults>(first.faults);
    if (faults != nullptr) {
        cudaMemsetAsync(faults, 0xff, sizeof *faults, stream);
    }
    const bool wrong = run_plans(
        first, buffers, sharing_on_gpu, [&](Unpacker& unpacker, const Arguments& arguments) {
            is_fused(arguments) ? summarise_fused(unpacker, arguments, stream)
                                : run_passes(unpacker, arguments, stream);
        });
    const auto computes = [](const Arguments& arguments) { return arguments.program.size > 0; };
    if (wrong || (first.plan_count > 0 && std::ranges::any_of(plans_of(first), computes))) {
        for_each_result(first, buffers, [&](const ops::ResultRows& rows) {
            ops::make_missing_on_cuda(rows, wrong ? nullptr : &faults->fault, {stream});
        });
    }
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        report(first, cudaGetErrorString(error));
    }
}
#else
constexpr bool with_cuda = false;
constexpr starpu_cuda_func_t run_on_cuda = nullptr;
#endif

} // namespace

ModelledCodelet::ModelledCodelet(const char* name, Footprint footprint, starpu_cpu_func_t on_cpu,
                                 starpu_cuda_func_t on_cuda, bool parallel) {
    model.type = STARPU_HISTORY_BASED;
    model.symbol = name;
    model.footprint = footprint;
    starpu_codelet_init(&codelet);
    codelet.name = name;
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    codelet.cpu_funcs[0] = on_cpu;
    codelet.cuda_funcs[0] = on_cuda;
    codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
    if (parallel) {
        codelet.type = STARPU_FORKJOIN;
        codelet.max_parallelism = INT_MAX;
    }
    without_model = codelet;
    codelet.model = &model;
}

starpu_codelet& codelet_for(const Arguments& arguments, bool modelled) {
    static std::array<ModelledCodelet, 6> stages{
        ModelledCodelet("windrow_summarise", footprint_of, run_on_cpu, run_on_cuda, true),
        ModelledCodelet("windrow_merge", footprint_of, run_on_cpu, run_on_cuda),
        ModelledCodelet("windrow_evaluate", footprint_of, run_on_cpu, run_on_cuda, true),
        ModelledCodelet("windrow_withdraw", footprint_of, run_on_cpu, run_on_cuda),
        ModelledCodelet("windrow_segments", footprint_of, run_on_cpu, run_on_cuda, true),
        ModelledCodelet("windrow_fold", footprint_of, run_on_cpu, run_on_cuda)};
    static ModelledCodelet cpu_only("windrow_cpu_only", footprint_of, run_on_cpu, nullptr, true);
    const bool anywhere = !with_cuda || std::ranges::all_of(plans_of(arguments), has_cuda_kernels);
    return (anywhere ? stages.at(static_cast<std::size_t>(arguments.stage)) : cpu_only)
        .get(modelled);
}

void run_here(const Arguments& arguments, std::span<const void* const> buffers) {
    std::vector<starpu_vector_interface> vectors(buffers.size());
    std::vector<void*> interfaces(buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        vectors[i].ptr = reinterpret_cast<std::uintptr_t>(buffers[i]);
        interfaces[i] = &vectors[i];
    }
    Unpacker unpacker(arguments, interfaces.data());
    run_passes_in_team(1, unpacker, arguments);
}

bool takes_arguments(const starpu_codelet& codelet) { return codelet.cpu_funcs[0] == run_on_cpu; }

std::size_t node_bytes(const Arguments& arguments) {
    std::size_t states = 0;
    for (const Pass& pass : passes_of(arguments)) {
        states += pass.op.state_bytes;
    }
    return states;
}

std::size_t summary_bytes(const Arguments& arguments, ops::Span rows) {
    return node_bytes(arguments) * ops::summary_slots(rows);
}

std::size_t scratch_bytes(const Arguments& arguments) {
    const Unpacker unpacker(arguments, nullptr);
    std::size_t most = 0;
    if (!has_cuda_kernels(arguments)) {
        return most;
    }
    const bool fused = is_fused(arguments);
    for (const Pass& pass : passes_of(arguments)) {
        if (arguments.stage == Stage::evaluate) {
            most = std::max(most, pass.op.cuda.evaluate_scratch(unpacker.job(pass)));
        } else if (arguments.stage == Stage::summarise) {
            const std::size_t own = pass.op.cuda.summarise_scratch(arguments.whole.rows);
            most = fused ? most + aligned(own) : std::max(most, own);
        } else if (arguments.stage != Stage::merge) {
            most = std::max(most, pass.op.cuda.segments_scratch(arguments.table.shape));
        }
    }
    most += fused ? 0 : unpacker.operand_bytes() + unpacker.window_bytes();
    // Whether a panel is dense shows only when the task runs.
    if (const std::int64_t shared = sharing_on_gpu.series_in_job(arguments); shared > 0) {
        const std::int64_t last = (arguments.series.size() - 1) % shared + 1;
        most = std::max({most, scratch_bytes(as_segments(arguments, shared)),
                         scratch_bytes(as_segments(arguments, last))});
    }
    return most;
}

bool can_fuse(const Arguments& arguments) {
    const auto passes = passes_of(arguments);
    return arguments.operands[0].is_computed() && passes.size() <= ops::max_fused &&
           std::all_of(passes.begin(), passes.end(),
                       [](const Pass& pass) { return pass.fusable >= 0; });
}

bool needs_rows(const Arguments& arguments) {
    const auto passes = passes_of(arguments);
    return std::any_of(passes.begin(), passes.end(),
                       [](const Pass& pass) { return pass.op.needs_rows; });
}

bool names_rows(const Arguments& arguments) {
    const auto passes = passes_of(arguments);
    return std::any_of(passes.begin(), passes.end(),
                       [](const Pass& pass) { return pass.op.names_rows; });
}

bool has_cuda_kernels(const Arguments& arguments) {
    const auto passes = passes_of(arguments);
    return std::all_of(passes.begin(), passes.end(),
                       [](const Pass& pass) { return pass.op.cuda.segments != nullptr; });
}

} // namespace windrow::codelets
