// The range tree, which fixes the order of every combine and so the bits of every result.
//
//     total(level, [lo, hi)):
//         no nodes:                 identity
//         strictly inside one run:  fold lo..hi, left to right
//         otherwise:                (nodes from lo to the next run boundary, right to left
//                                    + total(level + 1, the whole runs))
//                                    + nodes from the last run boundary to hi, left to right
//
// A node is its run folded left to right. Nodes and totals from level 2 up are settled.
#pragma once

#include "scalar.hpp"

namespace windrow::ops {

constexpr int first_settled_level = 2;

template <class Op, class Node>
WINDROW_INLINE typename Op::State fold(const Op& op, const Node& node, Span span) {
    auto total = op.identity();
    for (std::int64_t i = span.lo; i < span.hi; ++i) {
        total = op.combine(total, node(i));
    }
    return total;
}

// Node `index` of a settled level, from the nodes one level down.
template <class Op, class Node>
WINDROW_INLINE typename Op::State settled_node(const Op& op, const Node& child,
                                               std::int64_t index) {
    const std::int64_t first = index * run_length;
    auto total = child(first);
    WINDROW_UNROLL_BY(scalar::is_small<Op> ? run_length : 1)
    for (int k = 1; k < run_length; ++k) {
        total = op.combine(total, child(first + k));
    }
    return op.settle(total);
}

// One step of the recursion above. `level` gives `forward(span)` and `backward(span)`, the two
// folds of part of a run, and `above(runs)`.
template <class Op, class Level, class AnySpan = Span>
WINDROW_INLINE typename Op::State level_total(const Op& op, Level& level, AnySpan span) {
    if (span.empty()) {
        return op.identity();
    }
    const AnySpan runs = nodes_inside(span, 1);
    auto total = op.identity();
    if (runs.lo <= runs.hi) {
        total = level.backward({span.lo, runs.lo * run_length});
        total = op.combine(total, runs.empty() ? op.identity() : level.above(runs));
        span.lo = runs.hi * run_length;
    }
    return op.combine(total, level.forward(span));
}

// A level that folds its nodes afresh for every range.
template <class Op, class Node, class Above> struct FreshLevel {
    const Op& op;
    const Node& node;
    const Above& above;

    WINDROW_INLINE typename Op::State forward(Span span) const { return fold(op, node, span); }
    WINDROW_INLINE typename Op::State backward(Span span) const {
        auto total = op.identity();
        for (std::int64_t i = span.hi - 1; i >= span.lo; --i) {
            total = op.combine(node(i), total);
        }
        return total;
    }
};

template <class Op, class Node, class Above>
WINDROW_INLINE typename Op::State fresh_total(const Op& op, const Node& node, Span span,
                                              const Above& above) {
    const FreshLevel<Op, Node, Above> level{op, node, above};
    return level_total(op, level, span);
}

// The total of a range of nodes of level `lowest`, from `node(level, index)`: the recursion from
// the top down.
template <class Op, class Node>
WINDROW_INLINE typename Op::State total_from(const Op& op, const Node& node, Span range,
                                             int lowest) {
    int top = 0;
    while (!nodes_inside(range, top + 1).empty()) {
        ++top;
    }
    auto total = op.identity();
    for (int up = top; up >= 0; --up) {
        const auto at = [&](std::int64_t i) { return node(lowest + up, i); };
        const auto above = [&](Span /*runs*/) { return total; };
        total = fresh_total(op, at, nodes_inside(range, up), above);
        total = lowest + up >= first_settled_level ? op.settle(total) : total;
    }
    return total;
}

template <class Op, class Node>
WINDROW_INLINE typename Op::State upper_total(const Op& op, const Node& node, Span range) {
    return total_from(op, node, range, first_settled_level);
}

// The level-1 ranges that sliding windows need, for the lanes of a `Slider`. A lane that lies
// beyond the job's outputs is steered to a range inside them, so it reads only nodes that exist.
struct Middles {
    Span outer;
    Span inner;
    std::int64_t distance;

    WINDROW_INLINE explicit Middles(const Job& job)
        : outer(nodes_inside(job.ranges.hull(job.outputs), 1)),
          inner(nodes_inside(job.ranges.core(job.outputs), 1)),
          distance(scalar::Reach(job.ranges.width).distance) {}

    WINDROW_INLINE Span at(std::int64_t tail_run, int head_run) const {
        return {lesser(greater(tail_run + 1, outer.lo), inner.lo),
                lesser(greater(tail_run + distance + head_run, inner.hi), outer.hi)};
    }
};

// The tail runs of a sliding job: run r serves the windows that start at rows 16r + 1 to 16r + 16.
WINDROW_INLINE Span tail_runs(const Job& job) {
    return {(job.ranges.start(job.outputs.lo) - 1) >> run_bits,
            ((job.ranges.start(job.outputs.hi - 1) - 1) >> run_bits) + 1};
}

// The output of the first window that `tail_run` serves.
WINDROW_INLINE std::int64_t first_output(const Job& job, std::int64_t tail_run) {
    return tail_run * run_length + 1 - job.ranges.first;
}

} // namespace windrow::ops
