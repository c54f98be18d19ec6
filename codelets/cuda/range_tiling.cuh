// How thread blocks share out ranges that lie close together, and store their results. A block
// stages whole windows if they are short, and else the rows where they start and end:
//
//     whole windows   [ from the first start to the last end ]
//     two strips      [ starts ]  ... the stored tree ...  [ ends ]
#pragma once

#include "stage.cuh"

namespace windrow::ops::gpu {

constexpr int range_threads = 128;
// At a step of one row, a strip then has 64 runs: one for each of the threads that scan it.
constexpr int ranges_per_thread = 7;

struct RangeTiling {
    int outputs = 0;            // of a thread block; 0 if the ranges lie too far apart for tiles
    int strip_runs = 0;         // even
    bool whole_windows = false; // which then hold one whole run at most

    explicit RangeTiling(const Job& job) {
        constexpr int most_outputs = range_threads * ranges_per_thread;
        const bool listed = job.is_listed;
        const std::int64_t step = listed ? 1 : job.ranges.step;
        whole_windows = !listed && job.ranges.width < 2 * run_length;
        if ((!listed && job.outputs.size() < run_length) ||
            step > run_length * (whole_windows ? 2 : 1)) {
            return;
        }
        outputs = static_cast<int>(lesser(most_outputs, (whole_windows ? 2560 : 1280) / step));
        // The ends of listed ranges advance unevenly.
        const std::int64_t spare = whole_windows ? job.ranges.width : listed ? outputs / 10 : 0;
        strip_runs = static_cast<int>((outputs * step + spare) / run_length + 3) & ~1;
    }
};

__device__ inline Span range_at(const Job& job, std::int64_t i) {
    if (!job.is_listed) {
        return job.ranges.at(job.outputs.lo + i);
    }
    const ListedRange range = job.listed[i];
    return {range.lo, range.hi};
}

// Stores every aggregate of the first `count` totals, for the job's outputs from `i` on, counted
// from its first, that lie a thread block apart.
template <int size, class Op>
__device__ void store_totals(const Op& op, const Job& job, std::int64_t i,
                             const typename Op::State* totals, int count = size) {
    for (int o = 0; o < job.out_count; ++o) {
        const Output& out = job.out[o];
        std::uint64_t* const values = out.values + i;
        const scalar::Flags flags = scalar::finish_all<size>(
            op, totals, out, job.min_count, [&](int j, std::uint64_t value) {
                if (j < count) {
                    values[j * range_threads] = value;
                }
            });
#pragma unroll 1
        for (int j = 0; j < count && (out.valid != nullptr || flags.overflow != 0); ++j) {
            if (out.valid != nullptr) {
                out.valid[i + j * range_threads] = (flags.defined >> j) & 1U;
            }
            if (scalar::has_bit(flags.overflow, j)) {
                note_overflow(job, job.outputs.lo + i + j * range_threads);
            }
        }
    }
}

template <class Op>
__device__ void store_total(const Op& op, const Job& job, std::int64_t i,
                            const typename Op::State& total) {
    store_totals<1>(op, job, i, &total);
}

} // namespace windrow::ops::gpu
