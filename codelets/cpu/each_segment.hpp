// Evaluates the listed ranges of several series on the CPU, one series at a time.
#pragma once

#include <memory>

#include "lazy_tree.hpp"
#include "run_edges.hpp"

namespace windrow::ops {

// Level 1 and level 0 of a segment, for a Cursor.
template <class Op> struct SegmentRuns {
    const SegmentTree<Op>* tree;

    WINDROW_INLINE auto run(std::int64_t index) const {
        return [*this, index](int k) { return tree->node(1, index * run_length + k); };
    }
    __attribute__((noinline)) typename Op::State above(Span nodes) const {
        return tree->upper(nodes);
    }
};

template <class Op> struct SegmentRows {
    const SegmentTree<Op>* tree;
    Cursor<Op, SegmentRuns<Op>>* runs;

    WINDROW_INLINE auto run(std::int64_t index) const { return tree->run(index); }
    __attribute__((noinline)) typename Op::State above(Span nodes) const {
        return runs->total(nodes);
    }
};

// Builds the level-1 nodes of the whole groups of runs that follow the segment's hole, with SIMD.
// Returns their places among the stored nodes.
template <class Op>
Span build_groups(const SegmentTree<Op>& tree, typename LazyTree<Op>::Summariser summariser) {
    const Segment& segment = tree.segment;
    const Span rows{greater(segment.rows.lo, segment.hole.hi), segment.rows.hi};
    const Span runs{divide_up(rows.lo, group_runs * run_length) * group_runs,
                    rows.hi / (group_runs * run_length) * group_runs};
    // The SIMD kernels take a row's position for its index.
    if (summariser == nullptr || runs.empty() || Op::names_rows ||
        (Op::follows_time && tree.job.times.values != nullptr)) {
        return {};
    }
    Job job;
    job.parameters = tree.job.parameters;
    job.rows.pieces[job.rows.count++] = moved(tree.job.rows, tree.place_of(rows.lo), rows);
    if constexpr (Op::paired) {
        job.partner.pieces[job.partner.count++] =
            moved(tree.job.partner, tree.place_of(rows.lo), rows);
    }
    const std::int64_t skipped = rows.hi / run_length - tree.stored_count(1);
    typename LazyTree<Op>::RunTotals totals;
    for (std::int64_t run = runs.lo; run < runs.hi;) {
        const std::int64_t end = lesser((run / block_runs + 1) * block_runs, runs.hi);
        for (summariser(job, {run, end}, totals, nullptr, nullptr); run < end; ++run) {
            tree.stored(1)[run - skipped] = totals.get(run % block_runs);
        }
    }
    return {runs.lo - skipped, runs.hi - skipped};
}

constexpr int listed_batch = 64;
template <class Op> using ListedTotals = Bank<typename Op::State, listed_batch>;

template <class Op>
void segments_on_cpu(const SegmentJob& job, typename LazyTree<Op>::Summariser summariser,
                     void (*finish)(const Work&, const ListedTotals<Op>&, Span outputs)) {
    const auto op = configured<Op>(job.parameters);
    const NodeLayout layout(job.shape);
    const std::unique_ptr<typename Op::State[]> nodes(new typename Op::State[layout.size()]);
    Segment segment;
    const SegmentTree<Op> tree{op, job, segment, layout, nodes.get()};
    Cursor<Op, SegmentRuns<Op>> runs(op, {&tree});
    Cursor<Op, SegmentRows<Op>> rows(op, {&tree, &runs});
    RunEdges<Op> edges(tree);
    const auto dense_total = [&](Span range) {
        const Span whole = nodes_inside(range, 1);
        if (range.empty() || whole.lo > whole.hi) {
            return rows.total(range);
        }
        const auto middle = whole.empty() ? op.identity() : rows.above(whole);
        return op.combine(op.combine(edges.suffix(range.lo), middle), edges.prefix(range.hi));
    };
    ListedTotals<Op> totals;
    for (int i = 0; i < listed_batch; ++i) {
        totals.set(i, op.identity());
    }
    std::int64_t finished = job.shape.segments > 0 ? job.segments[0].output : 0;

    for (std::int64_t s = 0; s < job.shape.segments; ++s) {
        segment = job.segments[s];
        for (int level = 1; level <= layout.top; ++level) {
            const Span built = level == 1 ? build_groups(tree, summariser) : Span{};
            for (const Span rest : {Span{0, built.lo}, Span{built.hi, tree.stored_count(level)}}) {
                for (std::int64_t i = rest.lo; i < rest.hi; ++i) {
                    tree.build(level, i);
                }
            }
        }
        if (job.folded != nullptr) {
            tree.write_carry(job.ranges[s]);
            continue;
        }
        runs.forget();
        rows.forget();
        edges.forget();
        const bool last = s + 1 == job.shape.segments;
        const std::int64_t end = last ? job.shape.outputs : job.segments[s + 1].output;
        const bool dense = segment.hole.empty() && job.shape.longest >= run_length &&
                           2 * (end - segment.output) > segment.rows.size();
        for (std::int64_t i = segment.output; i < end; ++i) {
            const Span range = job.range(segment, i);
            totals.set(i - finished,
                       op.in_window(dense ? dense_total(range) : rows.total(range), range));
            if (i + 1 == lesser(finished + listed_batch, job.shape.outputs)) {
                finish(job, totals, {finished, i + 1});
                finished = i + 1;
            }
        }
    }
}

} // namespace windrow::ops
