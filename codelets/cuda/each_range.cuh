// Evaluates any ranges on the GPU: buckets, strides, cut windows and whole columns. Those that lie
// close together share tiles, those that lie far apart get a warp each, and the rest a thread.
#pragma once

#include "range_tiles.cuh"
#include "whole_windows.cuh"

namespace windrow::ops::gpu {

template <class Op>
__global__
__launch_bounds__(range_threads) void evaluate_ranges(const __grid_constant__ Job job,
                                                      const __grid_constant__ StoredTree<Op> tree) {
    const std::int64_t i = grid_thread();
    if (i >= job.outputs.size()) {
        return;
    }
    const auto op = configured<Op>(job.parameters);
    const auto row = [&](std::int64_t r) { return lifted_at(op, job, r); };
    const auto upper = [&](Span nodes) { return tree.upper_total(op, nodes); };
    store_total(op, job, i, fresh_total(op, row, range_at(job, i), [&](Span runs) {
                    return tree.template level_total<1>(op, runs, upper);
                }));
}

// On each level, a range needs nodes from the run where it starts and the one where it ends. The
// warp fetches them all at once, since one thread would wait for each in turn.
template <class Op>
__global__ __launch_bounds__(warp_size) void evaluate_sparse_ranges(
    const __grid_constant__ Job job, const __grid_constant__ StoredTree<Op> tree) {
    await_earlier_kernels();
    const auto op = configured<Op>(job.parameters);
    const Span range = job.ranges.at(job.outputs.lo + blockIdx.x);
    auto* const nodes = reinterpret_cast<typename Op::State*>(shared_words());
    const int lane = static_cast<int>(threadIdx.x);
    const auto needed = [&](int level) {
        const Span own = nodes_inside(range, level);
        const std::int64_t run = (lane < run_length ? own.lo : own.hi) >> run_bits;
        const std::int64_t index = run * run_length + lane % run_length;
        return own.holds(index) && !nodes_inside(own, 1).holds(run) ? index : -1;
    };
    const auto row = [&](std::int64_t r) { return lifted_at(op, job, r); };
#pragma unroll 1
    for (int level = 0; level < greater(tree.levels.hi, first_settled_level); ++level) {
        if (const std::int64_t i = needed(level); i >= 0) {
            const std::int64_t rows = level == 0 ? 1 : run_length;
            nodes[level * warp_size + lane] = level < first_settled_level
                                                  ? fold(op, row, {i * rows, (i + 1) * rows})
                                                  : tree.node(level, i);
        }
    }
    __syncwarp();
    if (lane == 0) {
        const auto node = [&](int level, std::int64_t i) {
            const bool at_start = (i >> run_bits) == (nodes_inside(range, level).lo >> run_bits);
            return nodes[level * warp_size + (at_start ? 0 : run_length) + (i & (run_length - 1))];
        };
        store_total(op, job, blockIdx.x, total_from(op, node, range, 0));
    }
}

template <class Op> struct RangePlan {
    RangeTiling tiling;
    StoredTree<Op> tree;

    explicit RangePlan(const Job& job)
        : tiling(tiling_for(job)),
          tree(job.ranges.hull(job.outputs), job.gap, lowest_level(job), job.ranges.width) {
        tree.one_range = job.outputs.size() == 1;
    }

    std::size_t scratch_bytes() const { return tree.bytes(); }

    void run(const Job& job, Device device) {
        build(job, tree, device);
        if (tiling.outputs > 0) {
            const std::int64_t tiles = divide_up(job.outputs.size(), tiling.outputs);
            return tiling.whole_windows ? launch(evaluate_whole_windows<Op>, tiles, range_threads,
                                                 tile_bytes(tiling), device, job, tiling)
                                        : launch(evaluate_range_tiles<Op>, tiles, range_threads,
                                                 tile_bytes(tiling), device, job, tree, tiling);
        }
        if (is_sparse(job)) {
            const std::size_t shared =
                sizeof(typename Op::State) * warp_size * (tree.levels.hi + 1);
            return launch_early(evaluate_sparse_ranges<Op>, job.outputs.size(), warp_size, shared,
                                device, job, tree);
        }
        launch(evaluate_ranges<Op>, divide_up(job.outputs.size(), range_threads), range_threads, 0,
               device, job, tree);
    }

private:
    static std::size_t tile_bytes(const RangeTiling& tiling) {
        return tiling.whole_windows ? Strip<Op>::bytes(tiling.strip_runs)
                                    : RangeTile<Op>::bytes(tiling.strip_runs);
    }
    static RangeTiling tiling_for(const Job& job) {
        RangeTiling tiling(job);
        tiling.outputs = tile_bytes(tiling) <= shared_limit() ? tiling.outputs : 0;
        return tiling;
    }
    static bool is_sparse(const Job& job) {
        const Span hull = job.ranges.hull(job.outputs);
        return !job.is_listed &&
               job.outputs.size() * block_rows <= hull.size() - job.gap.rows.size();
    }
    // Storing level 1 adds an eighth or more to the traffic.
    int lowest_level(const Job& job) const {
        return (tiling.outputs > 0 ? tiling.whole_windows : is_sparse(job)) ? first_settled_level
                                                                            : 1;
    }
};

} // namespace windrow::ops::gpu
