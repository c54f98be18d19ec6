// Short ranges that lie close together, on the GPU: mostly small buckets.
#pragma once

#include "range_tiling.cuh"
#include "strip.cuh"

namespace windrow::ops::gpu {

// Level 0 for level_total, for ranges that lie whole in one strip.
template <class Op> struct WholeWindows {
    using State = typename Op::State;

    OnStage<Op> op;
    Strip<Op> strip;

    __device__ State backward(Places part) const {
        return strip.template total<Scan::backward>(op, part);
    }
    __device__ State forward(Places part) const {
        return strip.template total<Scan::forward>(op, part);
    }
    __device__ State above(Places runs) const {
        return forward({runs.lo * run_length, runs.hi * run_length});
    }
};

template <class Op>
__global__ __launch_bounds__(range_threads) void evaluate_whole_windows(
    const __grid_constant__ Job job, const __grid_constant__ RangeTiling tiling) {
    const auto op = configured<Op>(job.parameters);
    const std::int64_t first = std::int64_t{blockIdx.x} * tiling.outputs;
    const WholeWindows<Op> windows{
        configured<OnStage<Op>>(job.parameters),
        {shared_words(), range_at(job, first).lo >> run_bits, tiling.strip_runs}};
    windows.strip.template fill<range_threads>(job);
    await_stages();
    windows.strip.template lift<range_threads, Scan::none>(op);
    __syncthreads();

    const Span origin{windows.strip.first_row(), windows.strip.first_row()};
    const int count = static_cast<int>(lesser(tiling.outputs, job.outputs.size() - first));
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < count; i += range_threads) {
        store_total(op, job, first + i,
                    level_total(op, windows, places_of(range_at(job, first + i), origin)));
    }
}

} // namespace windrow::ops::gpu
