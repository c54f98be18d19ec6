// Sliding windows on the GPU. A thread block takes a tile of tail runs, and a thread one run.
//
// A narrow window's tile stages everything from its first start to its last end, and needs one
// pass. A wide window's tile stages two strips, and gets what lies between from the stored tree:
//
//     narrow   [ tail runs | ... up to the last head run ]
//     wide     [ tail runs ]  ... level-2 totals ...  [ head runs, from a multiple of 16 ]
#pragma once

#include "stored_tree.cuh"

namespace windrow::ops::gpu {

constexpr int tile_runs = 128;
constexpr int strip_runs = tile_runs + run_length; // a wide tile's head strip

// The geometry of a sliding job's tiles. Tiles start at multiples of 16 runs.
struct Tiling {
    Span runs;
    int staged_runs;
    bool wide;

    explicit Tiling(const Job& job) : runs(tail_runs(job)) {
        const std::int64_t needed = tile_runs + scalar::Reach(job.ranges.width).distance + 1;
        runs.lo &= -run_length;
        wide = needed > tile_runs + strip_runs;
        staged_runs = wide ? tile_runs + strip_runs : static_cast<int>(needed + needed % 2);
    }

    WINDROW_INLINE std::int64_t tiles() const { return divide_up(runs.size(), tile_runs); }
    // Each 16 tail runs of a wide job share two level-2 totals: their heads cross one boundary.
    WINDROW_INLINE std::int64_t far_count() const {
        return wide ? 2 * tiles() * (tile_runs / run_length) : 0;
    }
};

template <class Op>
__global__ void far_totals(const __grid_constant__ Job job,
                           const __grid_constant__ StoredTree<Op> tree, const Tiling tiling,
                           typename Op::State* const far) {
    const std::int64_t i = grid_thread();
    if (i < tiling.far_count()) {
        const Middles middles(job);
        const std::int64_t first_run = tiling.runs.lo + i / 2 * run_length;
        const Span runs = middles.at(first_run, static_cast<int>(i % 2) * run_length);
        far[i] = tree.upper_total(configured<Op>(job.parameters), nodes_inside(runs, 1));
    }
}

// A tile in shared memory: its rows, their level-1 nodes and, if narrow, their level-2 nodes.
template <class Op> struct Tile {
    using State = typename Op::State;

    const Op& op;
    Stage<Op::domain> tail;
    Stage<Op::domain> head;
    State* level1;
    State* level2;
    const State* far; // null for a narrow tile
    int head_shift;   // from a run's place in `tail` to that of its head run 0 in `head`

    static std::size_t bytes(const Tiling& tiling) {
        const int runs = tiling.staged_runs;
        return Stage<Op::domain>::bytes(runs) + sizeof(State) * (runs + runs / run_length);
    }

    __device__ Tile(const Op& tile_op, const Job& job, const Tiling& tiling, const State* all_far)
        : op(tile_op), tail{shared_words(), tiling.runs.lo + std::int64_t{blockIdx.x} * tile_runs},
          head(tail), level1(reinterpret_cast<State*>(tail.after(tiling.staged_runs).words)),
          level2(level1 + tiling.staged_runs), far(nullptr) {
        const std::int64_t first_head = tail.first_run + scalar::Reach(job.ranges.width).distance;
        if (tiling.wide) {
            head = {tail.after(tile_runs).words, first_head & -run_length};
            far = all_far + std::int64_t{blockIdx.x} * 2 * (tile_runs / run_length);
            tail.template fill<tile_runs>(job.rows, tile_runs);
            head.template fill<tile_runs>(job.rows, strip_runs);
        } else {
            tail.template fill<tile_runs>(job.rows, tiling.staged_runs);
        }
        head_shift = static_cast<int>(first_head - head.first_run);
        await_stages();
        if (job.ranges.width >= run_length) {
            summarise(tiling.staged_runs, job.ranges.width);
        }
    }

    // `middle(head_run)` of slide_run. Ranges here count runs from the start of shared memory;
    // both strips start at multiples of 16, so run boundaries of level 1 fall where they should.
    __device__ State middle(int run, int head_run) const {
        const int end = run + head_shift + head_run + (far != nullptr ? tile_runs : 0);
        const auto run_node = [&](std::int64_t i) { return level1[i]; };
        if (far == nullptr) {
            return fresh_total(op, run_node, {run + 1, end},
                               [&](Span nodes) { return near(nodes); });
        }
        // Pretend that the strips are far apart, so that the range always has a part above.
        constexpr int apart = 1 << 16;
        const auto either = [&](std::int64_t i) { return level1[i & (apart - 1)]; };
        const int group = run >> run_bits;
        const int crossed = ((end - tile_runs) >> run_bits) - group;
        return fresh_total(op, either, {run + 1, end + apart},
                           [&](Span /*nodes*/) { return far[2 * group + crossed]; });
    }

private:
    __device__ void summarise(int runs, std::int64_t width) const {
        for (int run = static_cast<int>(threadIdx.x); run < runs; run += tile_runs) {
            const bool in_head = far != nullptr && run >= tile_runs;
            const Stage<Op::domain> strip = in_head ? head : tail;
            const int place = in_head ? run - tile_runs : run;
            level1[run] = scalar::run_total(op, [&](int k) { return strip.row(place, k); });
        }
        __syncthreads();
        if (far == nullptr && width >= run_length * run_length) {
            const int t = static_cast<int>(threadIdx.x);
            if (t < runs / run_length) {
                level2[t] = settled_node(
                    op, [&](std::int64_t i) { return level1[i]; }, t);
            }
            __syncthreads();
        }
    }

    // The total of some of a narrow tile's level-2 nodes. There are too few to fill a run.
    __device__ State near(Span nodes) const {
        const std::int64_t first = tail.first_run >> run_bits;
        const auto node = [&](std::int64_t i) { return level2[i - first]; };
        const Span range{greater(first + nodes.lo, 0), first + nodes.hi};
        return op.settle(fresh_total(op, node, range, [&](Span) { return op.identity(); }));
    }
};

// Writes one aggregate. Results pass through the warp's own runs of shared memory, so that
// neighbouring threads store neighbouring outputs.
template <class Op>
__device__ void store_results(const Op& op, const Job& job, const Output& out,
                              const Stage<Op::domain>& stage,
                              const typename Op::State (&totals)[run_length]) {
    const int t = static_cast<int>(threadIdx.x);
    const int lane = t % warp_size;
    const Stage<Op::domain> own = stage.after(t - lane);
    const std::int64_t first = first_output(job, own.first_run);
    const Span span =
        Span{0, warp_size * run_length}.overlap({job.outputs.lo - first, job.outputs.hi - first});
    const int lo = static_cast<int>(lesser(span.lo, warp_size * run_length));
    const int hi = static_cast<int>(greater(span.hi, 0));

    std::uint64_t* const run = &own.word(lane * run_length);
    const scalar::RunFlags flags = scalar::finish_run(
        op, totals, out, job.min_count, [&](int j, std::uint64_t value) { run[j] = value; });
    run[run_length] = flags.defined;
    __syncwarp();

    std::uint64_t* const values = out.values + (first - job.outputs.lo);
#pragma unroll
    for (int i = lane; i < warp_size * run_length; i += warp_size) {
        if (lo <= i && i < hi) {
            values[i] = own.word(i);
        }
    }
    if (out.valid != nullptr) {
        std::uint8_t* const valid = out.valid + (first - job.outputs.lo);
        for (int i = lo + lane; i < hi; i += warp_size) {
            valid[i] = ((&own.word(i & -run_length))[run_length] >> (i % run_length)) & 1U;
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

template <class Op>
__global__ __launch_bounds__(tile_runs) void slide_tiles(const __grid_constant__ Job job,
                                                         const Tiling tiling,
                                                         const typename Op::State* const far) {
    const auto op = configured<Op>(job.parameters);
    const int t = static_cast<int>(threadIdx.x);
    const Tile<Op> tile(op, job, tiling, far);

    typename Op::State middles[2] = {op.identity(), op.identity()};
#pragma unroll 1
    for (int head_run = 0; head_run < 2; ++head_run) {
        middles[0] = middles[1];
        middles[1] = tile.middle(t, head_run);
    }
    typename Op::State totals[run_length];
    scalar::slide_run(
        op, scalar::Reach(job.ranges.width), [&](int k) { return tile.tail.row(t, k); },
        [&](int later, int k) { return tile.head.row(t + tile.head_shift + later, k); },
        [&](int head_run) { return middles[head_run]; }, totals);
    __syncthreads();

    for (int o = 0; o < job.out_count; ++o) {
        store_results(op, job, job.out[o], tile.tail, totals);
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
        constexpr int threads = 128;
        launch(far_totals<Op>, divide_up(tiling.far_count(), threads), threads, 0, device, job,
               tree, tiling, far);
        launch(slide_tiles<Op>, tiling.tiles(), tile_runs, Tile<Op>::bytes(tiling), device, job,
               tiling, static_cast<const State*>(far));
    }
};

} // namespace windrow::ops::gpu
