// Evaluates the listed ranges of several series on the CPU, one series at a time.
#pragma once

#include <memory>

#include "../ops/segments.hpp"
#include "cursor.hpp"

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

template <class Op> void segments_on_cpu(const SegmentJob& job, Device /*unused*/) {
    const auto op = configured<Op>(job.parameters);
    const NodeLayout layout(job.shape);
    const std::unique_ptr<typename Op::State[]> nodes(new typename Op::State[layout.size()]);
    Segment segment;
    const SegmentTree<Op> tree{op, job, segment, layout, nodes.get()};
    Cursor<Op, SegmentRuns<Op>> runs(op, {&tree});
    Cursor<Op, SegmentRows<Op>> rows(op, {&tree, &runs});

    for (std::int64_t s = 0; s < job.shape.segments; ++s) {
        segment = job.segments[s];
        for (int level = 1; level <= layout.top; ++level) {
            for (std::int64_t i = tree.stored_count(level) - 1; i >= 0; --i) {
                tree.build(level, i);
            }
        }
        if (job.folded != nullptr) {
            tree.write_carry(job.ranges[s]);
            continue;
        }
        runs.forget();
        rows.forget();
        const bool last = s + 1 == job.shape.segments;
        const std::int64_t end = last ? job.shape.outputs : job.segments[s + 1].output;
        for (std::int64_t i = segment.output; i < end; ++i) {
            tree.store(rows.total(job.ranges[i]), i);
        }
    }
}

} // namespace windrow::ops
