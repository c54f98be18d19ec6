// A summary holds the fewest tree nodes that tile a span of whole blocks. On each level these are
// part of the first run and part of the last, so it has two runs of slots per level:
//
//     level 5              [=======][=======]
//     level 4        [=][=]                  [=][=][=]
//     level 3     |||                                 ||
//
// Those nodes depend on the span alone, so summaries merge in any grouping with equal bits.
#pragma once

#include "tree.hpp"

namespace windrow::ops {

constexpr int slots_per_level = 2 * run_length;

// How many states a summary of `rows` has room for.
WINDROW_INLINE int summary_slots(Span rows) {
    int levels = 0;
    for (std::int64_t size = rows.size() / block_rows; size > 0; size >>= run_bits) {
        ++levels;
    }
    return levels * slots_per_level;
}

struct NodeId {
    int level;
    std::int64_t index;

    WINDROW_INLINE std::int64_t end_row() const { return (index + 1) << (run_bits * level); }
};

// Where a summary of `rows` has `node`.
WINDROW_INLINE int slot_of(Span rows, NodeId node) {
    const std::int64_t first_run = nodes_inside(rows, node.level).lo >> run_bits;
    const int side = (node.index >> run_bits) == first_run ? 0 : run_length;
    const int place = side + static_cast<int>(node.index % run_length);
    return (node.level - block_level) * slots_per_level + place;
}

template <class State> WINDROW_INLINE State& slot(const Summary& summary, NodeId node) {
    return static_cast<State*>(summary.nodes)[slot_of(summary.rows, node)];
}

// The largest node that starts at `row` and ends by `end`.
WINDROW_INLINE NodeId node_at(std::int64_t row, std::int64_t end, int lowest) {
    NodeId node{lowest, row >> (run_bits * lowest)};
    while (node.index % run_length == 0 &&
           NodeId{node.level + 1, node.index >> run_bits}.end_row() <= end) {
        node = {node.level + 1, node.index >> run_bits};
    }
    return node;
}

// Calls `visitor(node)` for the fewest nodes that tile `rows`, in row order.
template <int lowest = block_level, class Visitor>
WINDROW_INLINE void for_each_node(Span rows, const Visitor& visitor) {
    for (std::int64_t row = rows.lo; row < rows.hi;) {
        const NodeId node = node_at(row, rows.hi, lowest);
        visitor(node);
        row = node.end_row();
    }
}

// Gives unused slots defined bytes: a summary is copied between memories whole.
template <class Op> WINDROW_INLINE void clear(const Op& op, const Summary& summary) {
    for (int i = summary_slots(summary.rows) - 1; i >= 0; --i) {
        static_cast<typename Op::State*>(summary.nodes)[i] = op.identity();
    }
}

// Fills `summary` from `tree.node(level, index)`.
template <class Op, class Tree>
WINDROW_INLINE void write_summary(const Op& op, Tree& tree, const Summary& summary) {
    clear(op, summary);
    for_each_node(summary.rows, [&](NodeId node) {
        slot<typename Op::State>(summary, node) = tree.node(node.level, node.index);
    });
}

// Like counting in base 16: a node that completes a run carries into the level above.
template <class Op> WINDROW_INLINE void merge_summaries(const Op& op, const Merge& merge) {
    using State = typename Op::State;
    const Summary& whole = merge.whole;
    clear(op, whole);
    for (int i = 0; i < merge.count; ++i) {
        for_each_node(merge.parts[i].rows, [&](NodeId node) {
            slot<State>(whole, node) = slot<State>(merge.parts[i], node);
            while (node.index % run_length == run_length - 1 &&
                   nodes_inside(whole.rows, node.level + 1).holds(node.index >> run_bits)) {
                const int level = node.level;
                const auto child = [&](std::int64_t k) { return slot<State>(whole, {level, k}); };
                node = {level + 1, node.index >> run_bits};
                slot<State>(whole, node) = settled_node(op, child, node.index);
            }
        });
    }
}

} // namespace windrow::ops
