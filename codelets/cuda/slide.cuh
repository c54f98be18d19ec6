// Sliding windows on the GPU. A thread block takes a tile of tail runs, and a thread one run.
#pragma once

#include "slide_tile.cuh"

namespace windrow::ops::gpu {

// The sixteen windows of a thread. Their counts come from presence bits, as in counted_run_total.
template <class Op> struct Windows {
    using State = typename Op::State;

    State totals[run_length];
    double first_count;
    unsigned changes; // bit j: a value enters after window j; bit 16 + j: none leaves

    __device__ Windows(const Job& job, const Tile<Op>& tile) {
        const scalar::Reach reach(job.ranges.width);
        const int t = static_cast<int>(threadIdx.x);
        const Stage<Op::domain> tail = tile.tail().after(t);
        const Stage<Op::domain> head = tile.head().after(t);
        const State middles[] = {tile.middle(t, 0), tile.middle(t, 1)};
        const auto op = configured<OnStage<Op>>(job.parameters);
        const auto tail_row = [&](int k) { return tail.row(0, k); };
        const auto head_row = [&](int later, int k) { return head.row(later, k); };
        scalar::Slider<false, OnStage<Op>, decltype(tail_row), decltype(head_row)>(
            op, reach, tail_row, head_row, middles, true)
            .slide(0, totals);

        const unsigned tails = tail.present(0);
        const unsigned heads = head.present(0) | head.present(1) << run_length;
        const int ends = __popc(tails >> 1) + __popc(heads & ((1U << reach.offset) - 1));
        // The first middle means nothing if the job has none of its windows, or if it has no room.
        const bool from_second =
            reach.distance == 0 ||
            first_output(job, tail.first_run) + run_length - reach.offset <= job.outputs.lo;
        first_count =
            from_second ? middles[1].n + (ends - __popc(head.present(0))) : middles[0].n + ends;
        changes = ((heads >> reach.offset) & 0xffffU) | (~tails >> 1) << run_length;
    }

    __device__ State operator[](int j) const {
        // Putting a small integer under the exponent of 2^52 is cheaper than converting it.
        const int steps = __popc(changes & ((1U << j) - 1) * 0x10001U) + run_length - j;
        State total = totals[j];
        total.n = __hiloint2double(0x43300000, steps) + (first_count - (0x1p52 + run_length));
        return total;
    }
};

// Writes one aggregate. Results pass through the warp's own runs of shared memory, so that
// neighbouring threads store neighbouring outputs.
template <class Op>
__device__ void store_results(const Op& op, const Job& job, const Output& out,
                              const Stage<Op::domain>& stage, const Windows<Op>& totals) {
    const int t = static_cast<int>(threadIdx.x);
    const int lane = t % warp_size;
    const Stage<Op::domain> own = stage.after(t - lane);
    const std::int64_t first = first_output(job, own.first_run);
    const Span span =
        Span{0, warp_size * run_length}.overlap({job.outputs.lo - first, job.outputs.hi - first});
    const int lo = static_cast<int>(lesser(span.lo, warp_size * run_length));
    const int hi = static_cast<int>(greater(span.hi, 0));

    std::uint64_t* const run = &own.word(lane * run_length);
    const scalar::Flags flags = scalar::finish_all<run_length>(
        op, totals, out, job.min_count, [&](int j, std::uint64_t value) { run[j] = value; });
    own.present(lane) = flags.defined;
    __syncwarp();

    std::uint64_t* const to = out.values + (first - job.outputs.lo) + lane;
    const std::uint64_t* const from = &own.word(lane);
    if (hi - lo == warp_size * run_length) {
#pragma unroll
        for (int i = 0; i < warp_size * run_length; i += warp_size) {
            to[i] = from[padded(i)];
        }
    } else {
#pragma unroll 1
        for (int i = 0; i < warp_size * run_length; i += warp_size) {
            if (lo <= lane + i && lane + i < hi) {
                to[i] = from[padded(i)];
            }
        }
    }
    if (out.valid != nullptr) {
        std::uint8_t* const valid = out.valid + (first - job.outputs.lo);
        for (int i = lo + lane; i < hi; i += warp_size) {
            valid[i] = (own.present(i >> run_bits) >> (i % run_length)) & 1U;
        }
    }
    __syncwarp();

    for (int j = 0; Op::can_overflow && (flags.overflow >> j) != 0; ++j) {
        const int i = lane * run_length + j;
        if (((flags.overflow >> j) & 1U) != 0 && lo <= i && i < hi) {
            note_overflow(job, first + i);
        }
    }
}

// The same for a part of each thread's windows, by way of the warp's own `words`. The warp's first
// window in the part is the job's result `first`, and its results `wanted` belong to the job.
template <class Op, class Totals>
__device__ void store_part(const Op& op, const Job& job, const Output& out, std::uint64_t* words,
                           std::int64_t first, Places wanted, const Totals& totals) {
    constexpr int stride = part_windows + 1;
    constexpr int runs = warp_size / part_windows; // that the warp stores at once
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    const scalar::Flags flags = scalar::finish_all<part_windows>(
        op, totals, out, job.min_count,
        [&](int j, std::uint64_t value) { words[lane * stride + j] = value; });
    words[lane * stride + part_windows] = flags.defined;
    __syncwarp();
    const int j = lane % part_windows;
    const int own = lane / part_windows * run_length + j;
    const std::uint64_t* const from = words + lane / part_windows * stride;
    std::uint64_t* const to = out.values + first + own;
#pragma unroll
    for (int run = 0; run < warp_size; run += runs) {
        if (const int i = own + run * run_length; wanted.lo <= i && i < wanted.hi) {
            to[run * run_length] = from[run * stride + j];
        }
    }
#pragma unroll 1
    for (int run = 0; out.valid != nullptr && run < warp_size; run += runs) {
        if (const int i = own + run * run_length; wanted.lo <= i && i < wanted.hi) {
            out.valid[first + i] = (from[run * stride + part_windows] >> j) & 1U;
        }
    }
    __syncwarp();
}

template <bool full, class Op>
__device__ void slide_in_parts(const Op& op, const Job& job, const Tile<Op>& tile,
                               const typename Op::State (&middles)[2]) {
    static_assert(!Op::can_overflow);
    using State = typename Op::State;
    const int t = static_cast<int>(threadIdx.x);
    const int first_lane = t - t % warp_size;
    const std::int64_t first =
        first_output(job, tile.tail().first_run + first_lane) - job.outputs.lo;
    const auto within_warp = [](std::int64_t i) {
        return static_cast<int>(lesser(greater(i, 0), warp_size * run_length));
    };
    const Places wanted{within_warp(-first), within_warp(job.outputs.size() - first)};
    std::uint64_t* const words = tile.tables() + first_lane * (part_windows + 1);

    const auto tail = [&, run = tile.tail().after(t)](int k) { return tile.row(run, 0, k); };
    const auto head = [&, run = tile.head().after(t)](int later, int k) {
        return tile.row(run, later, k);
    };
    scalar::Slider<full, Op, decltype(tail), decltype(head)> slider(
        op, scalar::Reach(job.ranges.width), tail, head, middles, full || tile.has_tail());
#pragma unroll 1
    for (int j = 0; j < run_length; j += part_windows) {
        State totals[part_windows];
        slider.slide(j, totals);
#pragma unroll 1
        for (int o = 0; o < job.out_count; ++o) {
#pragma unroll
            for (State& total : totals) {
                asm volatile("" : "+d"(total.n)); // or every offer is finished before the loop
            }
            const Places own{wanted.lo - j, wanted.hi - j};
            if constexpr (full) {
                store_part(op, job, job.out[o], words, first + j, own,
                           scalar::Steady<State>{totals, totals[0].n});
            } else {
                store_part(op, job, job.out[o], words, first + j, own, totals);
            }
        }
    }
}

template <class Op>
__device__ void slide_in_parts(const Op& op, const Job& job, const Tile<Op>& tile) {
    const int t = static_cast<int>(threadIdx.x);
    const typename Op::State middles[] = {tile.middle(t, 0), tile.middle(t, 1)};
    __syncthreads();
    if constexpr (Op::has_shortcuts) {
        const bool full = tile.is_full(t) && scalar::are_large(middles) &&
                          job.outputs.holds(first_output(job, tile.tail().first_run + t));
        if (__all_sync(whole_warp, full) != 0) {
            return slide_in_parts<true>(op, job, tile, middles);
        }
    }
    slide_in_parts<false>(op, job, tile, middles);
}

// The states in each thread's registers limit how many tiles share a processor.
template <class Op> WINDROW_INLINE constexpr int resident_tiles() {
    const std::size_t bytes = sizeof(typename Op::State);
    if (!in_parts<Op>) {
        return bytes <= 16 ? 7 : 3;
    }
    return bytes <= 32 ? 5 : bytes <= 48 ? 4 : bytes <= 64 ? 3 : 2;
}

template <class Op>
__global__ __launch_bounds__(tile_runs, resident_tiles<Op>()) void slide_tiles(
    const __grid_constant__ Job job, const Tiling tiling, const typename Op::State* const far) {
    const std::int64_t index = tiling.tile_of(blockIdx.x);
    if (index < 0) {
        return;
    }
    const Op& op = in_place<Op>(job.parameters);
    const Tile<Op> tile(op, job, tiling, index, far);
    if constexpr (in_parts<Op>) {
        slide_in_parts(op, job, tile);
    } else {
        Windows<Op> totals(job, tile);
        __syncthreads();
        for (int o = 0; o < job.out_count; ++o) {
            asm volatile("" : "+r"(totals.changes)); // or every offer is finished before the loop
            store_results(op, job, job.out[o], tile.tail(), totals);
        }
    }
}

template <class Op> struct SlidePlan {
    using State = typename Op::State;

    Tiling tiling;
    StoredTree<Op> tree;

    explicit SlidePlan(const Job& job)
        : tiling(job), tree(job.ranges.hull(job.outputs), job.gap, first_settled_level,
                            tiling.wide ? job.ranges.width : 0) {}

    std::size_t scratch_bytes() const { return tree.bytes() + sizeof(State) * tiling.far_count(); }

    void run(const Job& job, Device device) {
        build(job, tree, device);
        State* const far = tree.nodes + tree.bytes() / sizeof(State);
        launch(far_totals<Op>, divide_up(tiling.far_count(), far_per_block), far_threads,
               far_uppers * FarUppers<Op>::entry_bytes, device, job, tree, tiling, far);
        launch(slide_tiles<Op>, tiling.blocks(), tile_runs, Tile<Op>::bytes(tiling), device, job,
               tiling, static_cast<const State*>(far));
    }
};

} // namespace windrow::ops::gpu
