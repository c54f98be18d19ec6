// Each kind of window, for series whose rows have all come. Every window is opened by one row, so
// that all rows can be asked at once:
//
//     opened_by(series, row)     how many windows the row opens
//     frame(series, row, k)      the kth of those
//     look_in(list)              takes the list that the host has made for it, if there is one
#pragma once

#include <variant>

#include "codelets/ops/ranges.hpp"
#include "codelets/table/clock.hpp"

namespace windrow::ops::table {

// One series among ordered rows.
struct SeriesRows {
    std::int64_t size;
    std::int64_t first_number;
    const std::int64_t* times;   // null without a time
    const std::int64_t* numbers; // null if the only series is in the input's order
    const std::int64_t* opened;  // the table's windows up to and including each row's
    Span filled;                 // buckets

    WINDROW_INLINE std::int64_t time(std::int64_t row) const {
        return times != nullptr ? times[row] : 0;
    }
    WINDROW_INLINE std::int64_t number(std::int64_t row) const {
        return numbers != nullptr ? numbers[row] : row;
    }
    // The rows whose times are `between`, which are near `row`.
    WINDROW_INLINE Span rows_in(Span between, std::int64_t row) const {
        const auto at = [this](std::int64_t i) { return times[i]; };
        return {first_near(at, between.lo, row, {0, size}),
                first_near(at, between.hi, row, {0, size})};
    }
};

// Results come out by the first key, and then by the second.
struct Frame {
    Span range;
    std::int64_t first_key;
    std::int64_t second_key = 0;
    Span label = {};
};

struct ZoneChange {
    std::int64_t instant;
    std::int64_t offset; // from then on
};

// A zone's changes over some time. The first lies before all of that, and the last after.
struct ListedZone {
    const ZoneChange* changes = nullptr;
    std::int64_t count = 0;

    struct Instants {
        std::int64_t earlier;
        bool skipped;
    };

    WINDROW_INLINE std::int64_t offset_at(std::int64_t instant) const {
        const auto end = [this](std::int64_t i) { return changes[i + 1].instant; };
        return changes[first_near(end, instant + 1, 0, {0, count - 2})].offset;
    }

    WINDROW_INLINE Instants instants_of(std::int64_t wall) const {
        const auto end = [this](std::int64_t i) {
            return changes[i + 1].instant + changes[i].offset;
        };
        const ZoneChange since = changes[first_near(end, wall + 1, 0, {0, count - 2})];
        return {greater(wall - since.offset, since.instant), wall - since.offset < since.instant};
    }
};

struct OnClock {
    Clock<ListedZone> clock;

    void look_in(const void* list) { clock.zone.changes = static_cast<const ZoneChange*>(list); }
};

// Every window that is measured in rows, and the whole series.
struct RowWindows {
    RowRanges endless_ranges;

    void look_in(const void* /*none*/) {}

    WINDROW_INLINE std::int64_t opened_by(const SeriesRows& /*series*/, std::int64_t row) const {
        return row % endless_ranges.step == 0 ? 1 : 0;
    }

    // The buckets that fill come first.
    WINDROW_INLINE Frame frame(const SeriesRows& series, std::int64_t row,
                               std::int64_t /*k*/) const {
        const Span uncut = endless_ranges.at(row / endless_ranges.step);
        const Span range{lesser(uncut.lo, series.size), lesser(uncut.hi, series.size)};
        if (endless_ranges.rolling) {
            return {range, series.number(row)};
        }
        return uncut.hi == range.hi
                   ? Frame{range, series.time(range.hi - 1), series.number(range.hi - 1), range}
                   : Frame{range, max_time, range.lo << 32 | series.first_number, range};
    }
};

struct RollingTimes : OnClock {
    RollingEnds ends;
    std::int64_t stride;

    WINDROW_INLINE std::int64_t opened_by(const SeriesRows& /*series*/, std::int64_t row) const {
        return row % stride == 0 ? 1 : 0;
    }

    WINDROW_INLINE Frame frame(const SeriesRows& series, std::int64_t row,
                               std::int64_t /*k*/) const {
        return {series.rows_in(ends.around(clock, series.times[row]), row), series.number(row)};
    }
};

// Bucket 0 is the first that ends after the table's least time. They follow it a `step` apart, or
// else they are listed.
struct TimeBuckets {
    Span first;
    std::int64_t step = 0;
    const Span* listed = nullptr;
    std::int64_t count = 0;
    std::int64_t lag = 0; // of their times behind their labels
    bool fill = false;
    bool expanding = false;

    void look_in(const void* list) { listed = static_cast<const Span*>(list); }

    WINDROW_INLINE Span at(std::int64_t bucket) const {
        return listed != nullptr ? listed[bucket]
                                 : Span{first.lo + bucket * step, first.hi + bucket * step};
    }
    // How many start, or end, by `time`.
    WINDROW_INLINE std::int64_t passed(std::int64_t Span::*edge, std::int64_t time) const {
        if (listed == nullptr) {
            return time < first.*edge ? 0 : (time - first.*edge) / step + 1;
        }
        return first_near([&](std::int64_t i) { return listed[i].*edge; }, time + 1, 0, {0, count});
    }
    WINDROW_INLINE Span holding(std::int64_t time) const {
        return {passed(&Span::hi, time), passed(&Span::lo, time)};
    }

    // The buckets that have started since the row before.
    WINDROW_INLINE Span opened_at(const SeriesRows& series, std::int64_t row) const {
        const std::int64_t end = passed(&Span::lo, series.times[row]);
        if (end == 0 || (row > 0 && series.times[row - 1] >= at(end - 1).lo)) {
            return {};
        }
        const Span since{row > 0 ? passed(&Span::lo, series.times[row - 1]) : 0, end};
        return since.overlap(fill ? series.filled : holding(series.times[row]));
    }

    WINDROW_INLINE std::int64_t opened_by(const SeriesRows& series, std::int64_t row) const {
        const Span buckets = opened_at(series, row);
        return buckets.empty() ? 0 : lesser(buckets.size(), INT32_MAX);
    }

    WINDROW_INLINE Frame frame(const SeriesRows& series, std::int64_t row, std::int64_t k) const {
        const std::int64_t bucket = opened_at(series, row).lo + k;
        const Span times{at(expanding ? holding(series.times[0]).lo : bucket).lo, at(bucket).hi};
        return {series.rows_in(times, row),
                bucket,
                series.first_number,
                {times.lo - lag, times.hi - lag}};
    }
};

struct Sessions : OnClock {
    Shift gap;

    WINDROW_INLINE std::int64_t opened_by(const SeriesRows& series, std::int64_t row) const {
        return row == 0 || series.times[row] > clock.shifted(series.times[row - 1], gap) ? 1 : 0;
    }

    WINDROW_INLINE Frame frame(const SeriesRows& series, std::int64_t row,
                               std::int64_t /*k*/) const {
        const auto opened = [&](std::int64_t i) { return series.opened[i]; };
        const std::int64_t end = first_near(opened, opened(row) + 1, row, {row, series.size});
        const std::int64_t start = series.times[row];
        return {{row, end},
                start,
                series.first_number,
                {start, clock.shifted(series.times[end - 1], gap)}};
    }
};

using Windows = std::variant<RowWindows, RollingTimes, TimeBuckets, Sessions>;

} // namespace windrow::ops::table
