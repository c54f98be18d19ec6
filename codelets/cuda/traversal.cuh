// The CUDA kernels of any operator. They only launch, on the caller's stream and scratch memory.
#pragma once

#include "each_range.cuh"
#include "each_segment.cuh"
#include "slide.cuh"

namespace windrow::ops::gpu {

// Calls `visitor(plan, part)` for the sliding part of `job` and for the rest. The stream runs them
// one after the other, so they share the scratch memory.
template <class Op, class Visitor> void for_each_part(const Job& job, const Visitor& visitor) {
    Span sliding{job.outputs.lo, job.outputs.lo};
    if (const Job part = narrowed(job, sliding_outputs(job));
        !part.outputs.empty() && Tile<Op>::bytes(Tiling(part)) <= shared_limit()) {
        sliding = part.outputs;
        visitor(SlidePlan<Op>(part), part);
    }
    if (sliding.hi < job.outputs.hi) {
        const Job part = narrowed(job, {sliding.hi, job.outputs.hi});
        visitor(RangePlan<Op>(part), part);
    }
}

template <class Op> void evaluate(const Job& job, Device device) {
    for_each_part<Op>(job, [&](auto plan, const Job& part) { plan.run(part, device); });
}

template <class Op> std::size_t evaluate_scratch(const Job& job) {
    std::size_t most = 0;
    for_each_part<Op>(job, [&](const auto& plan, const Job& /*part*/) {
        most = plan.scratch_bytes() > most ? plan.scratch_bytes() : most;
    });
    return most;
}

template <class Op>
__global__ void copy_summary(const Parameters parameters,
                             const __grid_constant__ StoredTree<Op> tree, const Summary summary) {
    write_summary(configured<Op>(parameters), tree, summary);
}

template <class Op> StoredTree<Op> summary_tree(Span rows) {
    return {rows, {}, block_level, endless};
}

template <class Op> void summarise(const Job& job, Summary summary, Device device) {
    StoredTree<Op> tree = summary_tree<Op>(summary.rows);
    build(job, tree, device);
    launch(copy_summary<Op>, 1, 1, 0, device, job.parameters, tree, summary);
}

template <class Op> std::size_t summarise_scratch(Span rows) {
    return summary_tree<Op>(rows).bytes();
}

template <class Op> __global__ void merge_parts(const __grid_constant__ Merge parts) {
    merge_summaries(configured<Op>(parts.parameters), parts);
}

template <class Op> void merge(const Merge& parts, Device device) {
    launch(merge_parts<Op>, 1, 1, 0, device, parts);
}

template <class Op> DeviceKernels device_kernels() {
    return {{evaluate<Op>, summarise<Op>, merge<Op>, segments<Op>},
            evaluate_scratch<Op>,
            summarise_scratch<Op>,
            segments_scratch<Op>};
}

} // namespace windrow::ops::gpu
