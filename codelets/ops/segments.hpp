// The range tree over a task that holds parts of several series, and lists every output's range.
//
//     rows in memory:  | segment 0 | 1 |      segment 2       |
//     series 2:                        |=====|.....hole.....|================|
//
// A hole is rows that every window still to come holds whole or not at all. They are gone, and the
// fewest nodes that tile them, the carry, stand in. So a window that is open for long costs little.
#pragma once

#include "summary.hpp"

namespace windrow::ops {

// How many nodes the carry of `hole` has below `level`. They are stored level by level.
WINDROW_INLINE std::int64_t carry_size(Span hole, int level = level_count - 1) {
    std::int64_t size = 0;
    for (int below = 1; below < level && !whole_nodes(hole, below).empty(); ++below) {
        size += whole_nodes(hole, below).size() - whole_nodes(hole, below + 1).size() * run_length;
    }
    return size;
}

WINDROW_INLINE std::int64_t carry_place(Span hole, NodeId node) {
    const Span parents = whole_nodes(hole, node.level + 1);
    const bool after = (node.index >> run_bits) >= parents.hi;
    return carry_size(hole, node.level) + node.index - whole_nodes(hole, node.level).lo -
           (after ? parents.size() * run_length : 0);
}

// Where the nodes of one level are stored. A segment needs no more places than its rows in memory
// would fill, and two for the nodes that reach into its hole.
WINDROW_INLINE std::int64_t places_before(std::int64_t rows, std::int64_t holes, int level) {
    return (rows >> (run_bits * level)) + 2 * holes;
}

// A job's column from element `place` on, as the `rows` of a series.
inline Piece moved(const Piece& column, std::int64_t place, Span rows) {
    return {static_cast<const char*>(column.values) + place * size_of(column.type),
            column.valid != nullptr ? column.valid + place : nullptr, rows, column.type};
}

struct NodeLayout {
    int top = 0; // the highest level that a range can use
    std::int64_t starts[level_count + 1] = {};

    explicit NodeLayout(const SegmentShape& shape) {
        while ((shape.longest >> (run_bits * (top + 1))) > 0) {
            ++top;
            starts[top + 1] = starts[top] + places_before(shape.rows, shape.holes, top);
        }
    }

    std::int64_t size() const { return starts[top + 1]; }
};

template <class Op> struct SegmentTree {
    using State = typename Op::State;

    const Op& op;
    const SegmentJob& job;
    const Segment& segment;
    const NodeLayout& layout;
    State* nodes;

    WINDROW_INLINE std::int64_t place_of(std::int64_t row) const {
        const Span hole = segment.hole;
        return segment.first + row - segment.rows.lo - (row >= hole.hi ? hole.size() : 0);
    }

    // Row `row` of the series, which is element `place` of the job's rows.
    WINDROW_INLINE State lifted(std::int64_t row, std::int64_t place) const {
        scalar::Row found = scalar::row_in<Op::domain>(job.rows, place, row);
        if constexpr (Op::names_rows) {
            found.index = static_cast<std::uint64_t>(job.numbers[place]);
        }
        if (Op::follows_time && job.times.values != nullptr) {
            found.index = scalar::row_in<Domain::integer>(job.times, place, row).value;
        }
        if constexpr (Op::paired) {
            return op.lift(
                paired_with(found, scalar::row_in<Domain::real>(job.partner, place, row).value));
        } else {
            return op.lift(found);
        }
    }

    // The rows of a run, from 0 to 15.
    WINDROW_INLINE auto run(std::int64_t index) const {
        const std::int64_t row = index * run_length;
        return [this, row, place = place_of(row)](std::int64_t k) {
            return lifted(row + k, place + k);
        };
    }

    WINDROW_INLINE const State& node(int level, std::int64_t index) const {
        const Span skipped = whole_nodes(segment.hole, level);
        if (skipped.holds(index)) {
            const std::int64_t place = segment.carry + carry_place(segment.hole, {level, index});
            return *reinterpret_cast<const State*>(job.carry + place * job.carry_stride);
        }
        const std::int64_t before = index >= skipped.hi ? skipped.size() : 0;
        return stored(level)[index - nodes_inside(segment.rows, level).lo - before];
    }

    // How many nodes of a level must be built.
    WINDROW_INLINE std::int64_t stored_count(int level) const {
        return whole_nodes(segment.rows, level).size() - whole_nodes(segment.hole, level).size();
    }

    // Builds the `i`th of those. The level below must be complete.
    WINDROW_INLINE void build(int level, std::int64_t i) const {
        const Span skipped = whole_nodes(segment.hole, level);
        std::int64_t index = nodes_inside(segment.rows, level).lo + i;
        index += index >= skipped.lo ? skipped.size() : 0;
        const auto child = [&](std::int64_t k) { return node(level - 1, k); };
        stored(level)[i] =
            level == 1 ? fold(op, run(index), {0, run_length}) : settled_node(op, child, index);
    }

    WINDROW_INLINE State upper(Span range) const {
        return upper_total(
            op, [&](int level, std::int64_t i) { return node(level, i); }, range);
    }

    WINDROW_INLINE State total(Span range) const {
        const auto row = [&](std::int64_t i) { return lifted(i, place_of(i)); };
        const auto run_total = [&](std::int64_t i) { return node(1, i); };
        return fresh_total(op, row, range, [&](Span runs) {
            return fresh_total(op, run_total, runs, [&](Span above) { return upper(above); });
        });
    }

    WINDROW_INLINE void store(const State& total, std::int64_t output) const {
        for (int o = 0; o < job.out_count; ++o) {
            if (!scalar::store_result(op, total, job.out[o], job.min_count, output)) {
                note_overflow(job, output);
            }
        }
    }

    WINDROW_INLINE void write_carry(Span hole) const {
        for_each_node<1>(hole, [&](NodeId id) {
            const std::int64_t place = segment.output + carry_place(hole, id);
            *reinterpret_cast<State*>(job.folded + place * job.carry_stride) =
                node(id.level, id.index);
        });
    }

    WINDROW_INLINE State* stored(int level) const {
        return nodes + layout.starts[level] +
               places_before(segment.first, segment.holes_before, level);
    }
};

} // namespace windrow::ops
