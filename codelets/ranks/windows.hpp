// Both kinds of job in one form: rows, and a window for each result.
#pragma once

#include "order.hpp"

namespace windrow::ops::ranks {

struct RowWindows {
    RowRanges ranges;
    std::int64_t first_output;

    WINDROW_INLINE Window operator()(std::int64_t i) const {
        return {ranges.at(first_output + i), ranges.current(first_output + i)};
    }
};

// The rows of all segments as one series.
inline Rows rows_of(const SegmentJob& job) {
    Rows rows;
    rows.pieces[0] = job.rows;
    rows.pieces[0].rows = {0, job.shape.rows};
    rows.count = 1;
    return rows;
}

// The windows of one segment, in that series.
struct SegmentWindows {
    const Span* ranges;
    const std::int64_t* current;
    RowWindows computed; // without ranges
    std::int64_t shift;

    WINDROW_INLINE SegmentWindows(const SegmentJob& job, const Segment& segment)
        : ranges(job.ranges),
          current(job.current), computed{job.rule_in(segment), segment.window - segment.output},
          shift(segment.first - segment.rows.lo) {}

    WINDROW_INLINE Window operator()(std::int64_t i) const {
        const Window own =
            ranges == nullptr
                ? computed(i)
                : Window{ranges[i], current != nullptr ? current[i] : ranges[i].hi - 1};
        return {{own.rows.lo + shift, own.rows.hi + shift}, own.current + shift};
    }
};

} // namespace windrow::ops::ranks
