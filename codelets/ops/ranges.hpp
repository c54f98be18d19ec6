// How an output maps to the rows of its window.
#pragma once

#include "basics.hpp"

namespace windrow::ops {

// Every window measured in rows: output k covers `width` rows from `first + k * step`, cut to the
// series. An expanding window is an `endless` one that starts before row 0.
struct RowRanges {
    std::int64_t first = 0;
    std::int64_t step = 1;
    std::int64_t width = 1;
    std::int64_t rows = endless; // the series' length, once known
    bool rolling = false;

    WINDROW_INLINE std::int64_t start(std::int64_t output) const { return first + output * step; }

    WINDROW_INLINE Span at(std::int64_t output) const {
        return {cut(start(output)), cut(start(output) + width)};
    }
    // The row that `rank` is of: a rolling window's own, which may lie just outside it, or else the
    // last.
    WINDROW_INLINE std::int64_t current(std::int64_t output) const {
        return rolling ? output * step : at(output).hi - 1;
    }
    // The rows from the first window's start to the last one's end.
    WINDROW_INLINE Span hull(Span outputs) const {
        return {at(outputs.lo).lo, at(outputs.hi - 1).hi};
    }
    // The rows that all these windows hold. Empty when the first and last do not overlap.
    WINDROW_INLINE Span core(Span outputs) const {
        return {at(outputs.hi - 1).lo, at(outputs.lo).hi};
    }
    // How many outputs have windows that, uncut, start before `row`.
    WINDROW_INLINE std::int64_t starting_before(std::int64_t row) const {
        return row > first ? divide_up(row - first, step) : 0;
    }
    // How many outputs have windows that, uncut, need no row from `row` on.
    WINDROW_INLINE std::int64_t ending_by(std::int64_t row) const {
        return starting_before(row - width + 1);
    }

private:
    WINDROW_INLINE std::int64_t cut(std::int64_t row) const {
        return lesser(greater(row, 0), rows);
    }
};

} // namespace windrow::ops
