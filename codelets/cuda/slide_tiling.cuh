// How thread blocks share out sliding windows, and the totals that lie between their strips.
//
// A narrow window's tile stages everything from its first start to its last end, and needs one
// pass. A wide window's tile stages two strips, and gets what lies between from the stored tree:
//
//     narrow   [ tail runs | ... up to the last head run ]
//     wide     [ tail runs ]  ... level-2 totals ...  [ head runs, from a multiple of 16 ]
#pragma once

#include "shared_totals.cuh"
#include "stored_tree.cuh"

namespace windrow::ops::gpu {

constexpr int tile_runs = 128;
constexpr int strip_runs = tile_runs + run_length; // a wide tile's head strip

constexpr int band_tiles = 32;

// With states that are not small, a thread takes its windows in parts, and folds the tail run's
// suffix afresh for each.
template <class Op> constexpr bool in_parts = !scalar::is_small<Op>;
constexpr int part_windows = 4;

// The geometry of a sliding job's tiles. Tiles start at multiples of 16 runs.
struct Tiling {
    Span runs;
    int staged_runs;
    bool wide;
    bool expands;    // every tail run lies before the series, and none need be staged
    bool folds_runs; // a middle may lie inside one group
    unsigned lap;    // tiles from one to the tile whose tail is its head, or else all tiles
    unsigned laps;

    explicit Tiling(const Job& job) : runs(tail_runs(job)) {
        const std::int64_t needed = tile_runs + scalar::Reach(job.ranges.width).distance + 1;
        runs.lo &= -run_length;
        wide = needed > tile_runs + strip_runs;
        expands = wide && runs.hi + tile_runs <= 0;
        folds_runs = needed <= tile_runs + run_length;
        staged_runs = wide ? tile_runs + strip_runs : static_cast<int>(needed + needed % 2);
        const std::int64_t apart = needed / tile_runs - 1;
        lap = static_cast<unsigned>(apart > 8 * band_tiles ? lesser(apart, tiles()) : tiles());
        laps = static_cast<unsigned>(divide_up(tiles(), lap));
    }

    // Thread blocks take a band of tiles from each lap in turn, so that a strip is still in the L2
    // cache when it is needed again. Returns -1 for a block that has no tile.
    WINDROW_INLINE std::int64_t tile_of(unsigned block) const {
        if (laps == 1) {
            return block < lap ? std::int64_t{block} : -1;
        }
        const unsigned turn = block / band_tiles;
        const unsigned place = turn / laps * band_tiles + block % band_tiles;
        const std::int64_t tile = std::int64_t{turn % laps} * lap + place;
        return place < lap && tile < tiles() ? tile : -1;
    }
    std::int64_t blocks() const { return divide_up(lap, band_tiles) * band_tiles * laps; }

    WINDROW_INLINE std::int64_t tiles() const { return divide_up(runs.size(), tile_runs); }
    // Each 16 tail runs of a wide job share two level-2 totals: their heads cross one boundary.
    WINDROW_INLINE std::int64_t far_count() const {
        return wide ? 2 * tiles() * (tile_runs / run_length) : 0;
    }
};

constexpr int far_threads = 128;
// A block mostly waits for the few threads that total the upper levels, so it takes many totals.
constexpr int far_per_block = 4 * far_threads;
template <class Op> using FarUppers = SharedTotals<typename Op::State, far_threads>;
constexpr int far_uppers = far_per_block / run_length + 4;

template <class Op>
__global__
__launch_bounds__(far_threads) void far_totals(const __grid_constant__ Job job,
                                               const __grid_constant__ StoredTree<Op> tree,
                                               const Tiling tiling, typename Op::State* const far) {
    using State = typename Op::State;
    const auto op = configured<Op>(job.parameters);
    const Middles middles(job);
    const auto range_of = [&](std::int64_t i) {
        const std::int64_t first_run = tiling.runs.lo + i / 2 * run_length;
        return nodes_inside(middles.at(first_run, static_cast<int>(i % 2) * run_length), 1);
    };
    const std::int64_t start = std::int64_t{blockIdx.x} * far_per_block;
    const std::int64_t end = lesser(start + far_per_block, tiling.far_count());
    const Span first = nodes_inside(range_of(start), 1);
    const FarUppers<Op> uppers{reinterpret_cast<State*>(shared_words()), far_uppers};
    uppers.clear();
    __syncthreads();
#pragma unroll 1
    for (std::int64_t i = start + threadIdx.x; i < end; i += far_threads) {
        if (const Span blocks = nodes_inside(range_of(i), 1); !blocks.empty()) {
            uppers.ask(places_of(blocks, first));
        }
    }
    __syncthreads();
    uppers.each_asked([&](Places blocks, State& total) {
        const auto node = [&](int level, std::int64_t k) { return tree.node(level, k); };
        total = total_from(op, node, span_of(blocks, first), block_level);
    });
    __syncthreads();
    const auto above = [&](Span blocks) { return uppers.at(places_of(blocks, first)); };
#pragma unroll 1
    for (std::int64_t i = start + threadIdx.x; i < end; i += far_threads) {
        far[i] = op.settle(tree.template level_total<first_settled_level>(op, range_of(i), above));
    }
}

} // namespace windrow::ops::gpu
