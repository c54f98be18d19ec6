// The folds between each row and the ends of its run, for ranges that are about as many as the
// rows. Their ends move by amounts that are hard to predict, so looking folds up beats extending
// them.
#pragma once

#include "../ops/segments.hpp"

namespace windrow::ops {

// For a segment without a hole.
template <class Op> class RunEdges {
public:
    using State = typename Op::State;

    explicit RunEdges(const SegmentTree<Op>& tree) : tree_(tree) {}

    // For when the tree has moved on to another segment.
    void forget() { tails_ = heads_ = {}; }

    // From `row` up to a boundary, right to left.
    WINDROW_INLINE const State& suffix(std::int64_t row) {
        if (!tails_.holds(row)) {
            fold_tails(row);
        }
        return suffixes_[row - tails_.lo];
    }

    // From a boundary up to `row`.
    WINDROW_INLINE const State& prefix(std::int64_t row) {
        if (!heads_.holds(row)) {
            fold_heads(row);
        }
        return prefixes_[row - heads_.lo];
    }

private:
    static constexpr int most_rows = 4 * run_length;

    Span runs_from(std::int64_t row) const {
        const std::int64_t first = row & -run_length;
        return {first, lesser(first + most_rows, tree_.segment.rows.hi + 1)};
    }

    __attribute__((noinline)) void fold_tails(std::int64_t from) {
        const Span all = tails_ = runs_from(from);
        const std::int64_t shift = tree_.place_of(from) - from;
        for (std::int64_t first = all.lo; first < all.hi; first += run_length) {
            const Span rows = tree_.segment.rows.overlap({first + 1, first + run_length});
            State total = suffixes_[first - all.lo] = tree_.op.identity();
            for (std::int64_t row = rows.hi - 1; row >= rows.lo; --row) {
                total = tree_.op.combine(tree_.lifted(row, row + shift), total);
                suffixes_[row - all.lo] = total;
            }
        }
    }

    __attribute__((noinline)) void fold_heads(std::int64_t from) {
        const Span all = heads_ = runs_from(from);
        const std::int64_t shift = tree_.place_of(from) - from;
        for (std::int64_t first = all.lo; first < all.hi; first += run_length) {
            const Span rows = tree_.segment.rows.overlap({first, first + run_length - 1});
            State total = prefixes_[first - all.lo] = tree_.op.identity();
            for (std::int64_t row = rows.lo; row < rows.hi; ++row) {
                total = tree_.op.combine(total, tree_.lifted(row, row + shift));
                prefixes_[row + 1 - all.lo] = total;
            }
        }
    }

    const SegmentTree<Op>& tree_;
    Span tails_;
    Span heads_;
    State suffixes_[most_rows];
    State prefixes_[most_rows];
};

} // namespace windrow::ops
