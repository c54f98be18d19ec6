// Evaluates any ranges on the GPU, a thread to an output: buckets, strides and cut windows.
#pragma once

#include "stored_tree.cuh"

namespace windrow::ops::gpu {

constexpr int range_threads = 128;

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
    const auto run = [&](std::int64_t r) {
        return tree.levels.holds(1) ? tree.place(1, r)
                                    : fold(op, row, {r * run_length, (r + 1) * run_length});
    };
    const auto total = fresh_total(op, row, job.ranges.at(job.outputs.lo + i), [&](Span runs) {
        return fresh_total(op, run, runs, [&](Span nodes) { return tree.upper_total(op, nodes); });
    });

    for (int o = 0; o < job.out_count; ++o) {
        if (!scalar::store_result(op, total, job.out[o], job.min_count, i)) {
            note_overflow(job, job.outputs.lo + i);
        }
    }
}

template <class Op> struct RangePlan {
    StoredTree<Op> tree;

    explicit RangePlan(const Job& job)
        : tree(job.ranges.hull(job.outputs), job.gap, lowest_level(job), job.ranges.width) {
        tree.one_range = job.outputs.size() == 1;
    }

    std::size_t scratch_bytes() const { return tree.bytes(); }

    void run(const Job& job, Device device) {
        build(job, tree, device);
        launch(evaluate_ranges<Op>, divide_up(job.outputs.size(), range_threads), range_threads, 0,
               device, job, tree);
    }

private:
    // Storing level 1 adds an eighth or more to the traffic. That pays unless windows hold hardly
    // a run, or are so few that their ragged ends are cheaper to fold from the rows.
    static int lowest_level(const Job& job) {
        const Span hull = job.ranges.hull(job.outputs);
        const bool dense = job.outputs.size() * block_rows > hull.size() - job.gap.rows.size();
        return job.ranges.width > 2 * run_length && dense ? 1 : first_settled_level;
    }
};

} // namespace windrow::ops::gpu
