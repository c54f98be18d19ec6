// The Bounds of each kind of window.
#include "src/exec/stages/bounds.hpp"

#include <algorithm>

#include "src/core/failure.hpp"
#include "src/exec/stages/windows_at.hpp"

namespace windrow::engine {
namespace {

constexpr std::int64_t after(std::int64_t time, bool strictly) {
    return saturated(WideTicks{time} + (strictly ? 1 : 0));
}

Span checked(Span times) {
    if (times.lo == min_time || times.hi == max_time) {
        throw Failure(Cause::data, "a bucket reaches beyond the times that 64 bits can count; "
                                   "use a coarser time unit, or a shorter bucket");
    }
    return times;
}

// For a rolling window, whose results from `row` on are still to come.
Outlook waiting_from(const SeriesView& rows, std::int64_t row, std::int64_t due = max_time) {
    return {due, row < rows.series.rows.hi ? SortKey{rows.least_number(row), 0} : last_key};
}

// Every window that is measured in rows, and the whole series.
class RowWindows final : public Bounds {
public:
    RowWindows(const Window& window, const Horizon& horizon) : Bounds(horizon), window_(window) {}

    Need list(const SeriesView& rows, Frames& frames) override {
        const ops::RowRanges ranges = window_.ranges(horizon_.ended ? rows.settled : ops::endless);
        const std::int64_t ready =
            std::min(window_.complete_count(rows.settled, horizon_.ended), horizon_.outputs_end);
        const bool rolling = window_.shape == Shape::rolling;
        std::int64_t& next = rows.series.next;
        next = std::max<std::int64_t>(next, 0);
        if (rolling && next < ready) {
            frames.count += ready - std::exchange(next, ready);
        }
        for (; next < ready; ++next) {
            const Span range = ranges.at(next);
            if (horizon_.ended) {
                frames.add(range, {range.lo, rows.series.first_number}, range);
            } else {
                frames.add(range, {rows.time(range.hi - 1), rows.number(range.hi - 1)}, range);
            }
        }

        const std::int64_t own = std::min(rolling ? next * ranges.step : max_time, rows.settled);
        const Span open = ranges.at(next);
        const std::int64_t other = window_.expanding() ? max_time : ranges.start(next + 1);
        return {std::min(open.lo, own),
                {open.lo, std::min({open.hi, own, other})},
                rolling ? waiting_from(rows, own) : Outlook{}};
    }

    bool rolls() const override { return window_.shape == Shape::rolling; }

private:
    Window window_;
};

class RollingTimes final : public Bounds {
public:
    RollingTimes(const Window& window, const Timing& timing, const Horizon& horizon = {})
        : Bounds(horizon), calendar_(timing), stride_(std::min(window.step, ops::endless)),
          ends_(calendar_.ends_of(window)) {}

    Need list(const SeriesView& rows, Frames& frames) override {
        const Span held = rows.series.rows;
        std::int64_t& next = rows.series.next;
        const std::int64_t first = std::max<std::int64_t>(next, 0);
        // The windows of all earlier rows end by the watermark.
        const std::int64_t doubtful =
            rows.first_from(saturated(horizon_.watermark - calendar_.nominal(ends_.ahead) -
                                      calendar_.slack(ends_.ahead)),
                            std::min(first * stride_, held.hi));
        next = std::max(first, ops::divide_up(std::min(doubtful, rows.settled), stride_));
        while (next * stride_ < rows.settled &&
               around(rows.time(next * stride_)).hi <= horizon_.watermark) {
            ++next;
        }
        next = std::min(next, horizon_.outputs_end);
        frames.count += next - first;

        const std::int64_t own = next * stride_;
        const std::int64_t waiting = std::min(own, rows.settled);
        const std::int64_t time = own < rows.settled ? rows.time(own) : horizon_.watermark;
        const std::int64_t earliest = saturated(around(time).lo - calendar_.slack(ends_.back));
        const std::int64_t from = std::min(rows.first_from(earliest, held.lo), waiting);
        // It is due when the next window is complete, or else when all its rows can go.
        const std::int64_t due =
            own < rows.settled ? around(time).hi
            : from < held.hi   ? saturated(rows.time(held.hi - 1) - calendar_.nominal(ends_.back) +
                                           2 * calendar_.slack(ends_.back) + 1)
                               : max_time;
        // Every later window of one without end holds what the next does.
        const bool endless = around(max_time - 1).lo <= min_time + 1;
        return {from,
                endless ? Span{from, std::min(rows.first_from(around(time).hi, from), waiting)}
                        : Span{},
                waiting_from(rows, waiting, due)};
    }

    bool rolls() const override { return true; }

    Reach reach(std::int64_t first, std::int64_t last) const {
        const WideTicks back = calendar_.slack(ends_.back);
        const WideTicks ahead = calendar_.slack(ends_.ahead);
        return {{saturated(around(first).lo - back), saturated(around(last).hi + ahead)},
                {saturated(around(last).lo + back), saturated(around(first).hi - ahead)}};
    }

    void fill(const SeriesView& rows, std::int64_t first, std::span<Span> ranges) override {
        const Span held = rows.series.rows;
        const Span reach = around(0);
        const auto is_near = [](Span times) {
            constexpr Span near{min_time / 2, max_time / 2};
            return near.holds(times.lo) && near.holds(times.hi);
        };
        if (rows.series.hole.empty() && !ends_.varies() && is_near(reach) &&
            is_near({rows.time(held.lo), rows.time(held.hi - 1)})) {
            return search([times = rows.times_from(held.lo),
                           held](std::int64_t row) { return times[row - held.lo]; },
                          [reach](std::int64_t time) {
                              return Span{time + reach.lo, time + reach.hi};
                          },
                          held, first, ranges);
        }
        search([&](std::int64_t row) { return rows.time(row); },
               [this](std::int64_t time) { return around(time); }, held, first, ranges);
    }

private:
    template <class Time, class Around>
    [[gnu::flatten]] void search(Time time_of, Around around, Span held, std::int64_t first,
                                 std::span<Span> ranges) const {
        // An end moves by a few rows, and by how many is hard to predict. Where clocks change, it
        // may also move back.
        const auto seek = [&](std::int64_t row, std::int64_t time) {
            const auto before = [&](std::int64_t ahead) { return time_of(row + ahead) < time; };
            if (row + 8 <= held.hi && !before(7)) {
                row += before(3) ? 4 : 0;
                row += before(0) + before(1) + before(2);
                if (row == held.lo || before(-1)) {
                    return row;
                }
            }
            return ops::first_near(time_of, time, row, held);
        };
        const std::int64_t stride = stride_;
        const auto find = [&](std::int64_t i, Span near) {
            const std::int64_t own = (first + i) * stride;
            const std::int64_t time = time_of(own);
            const Span times = around(time);
            const bool ends_here =
                time < times.hi && (own + 1 == held.hi || time_of(own + 1) >= times.hi);
            return ranges[i] = {seek(near.lo, times.lo),
                                ends_here ? own + 1 : seek(near.hi, times.hi)};
        };
        // Each search waits for the one before, so two halves take turns.
        const std::int64_t half = std::ssize(ranges) / 2;
        Span early{first * stride, first * stride};
        Span late{(first + half) * stride, (first + half) * stride};
        for (std::int64_t i = 0; i < half; ++i) {
            early = find(i, early);
            late = find(half + i, late);
        }
        if (2 * half < std::ssize(ranges)) {
            find(2 * half, late);
        }
    }

    Span around(std::int64_t time) const { return ends_.around(calendar_, time); }

    Calendar calendar_;
    std::int64_t stride_;
    ops::RollingEnds ends_;
};

// A series' `next` is the bucket after its last listed one, and its `mark` the start of the first.
class TimeBuckets final : public Bounds {
public:
    TimeBuckets(const Window& window, const Timing& timing, const Horizon& horizon)
        : Bounds(horizon), grid_(window, timing), fill_(window.fill), expanding_(!window.span) {
        TimeBuckets::look_again();
    }

    void look_again() override {
        open_ = grid_.first_ending_after(horizon_.watermark);
        open_start_ = open_ == min_time ? min_time : grid_.start(open_);
        later_start_ = open_ == min_time ? min_time : grid_.start(after(open_, true));
    }

    Need list(const SeriesView& rows, Frames& frames) override {
        Series& series = rows.series;
        Outlook outlook;
        std::int64_t quota = series.rows.size() - series.hole.size() + horizon_.quota;
        Span range{series.rows.lo, series.rows.lo};
        for (;; --quota) {
            // A portion is filled to its end, since the series goes on.
            const std::int64_t occupied =
                std::min(next_occupied(rows, range.lo), horizon_.outputs_end);
            const bool filling = fill_ && series.next != min_time && occupied != max_time;
            if (filling && WideTicks{occupied} - series.next > most_buckets) {
                throw Failure(Cause::data,
                              "filling a gap between two rows would take {} empty buckets, and the "
                              "limit is {}; check the times, or use longer buckets",
                              WideTicks{occupied} - series.next, most_buckets);
            }
            const std::int64_t bucket = filling ? series.next : occupied;
            if (bucket >= std::min(open_, horizon_.outputs_end)) {
                outlook.due = bucket != max_time ? grid_.at(bucket).hi : max_time;
                break;
            }
            if (quota <= 0) {
                frames.cut = true;
                return {series.rows.lo, {}, {min_time, {bucket, series.first_number}}};
            }
            const Span times = checked(grid_.at(bucket));
            series.mark = series.next == min_time ? times.lo : series.mark;
            series.next = bucket + 1;
            range.hi = rows.first_from(times.hi, range.lo);
            if (!grid_.skips(bucket)) {
                frames.add({expanding_ ? 0 : range.lo, range.hi},
                           {bucket, rows.series.first_number},
                           grid_.label_of({expanding_ ? series.mark : times.lo, times.hi}));
            }
        }
        if (fill_ && series.next != min_time && !horizon_.ended) {
            outlook.pending = {series.next, series.first_number}; // if this key has another row
        }
        if (expanding_) {
            return {0, {0, rows.settled}, outlook};
        }
        const std::int64_t from =
            std::min(rows.first_from(open_start_, series.rows.lo), rows.settled);
        return {from, {from, std::min(rows.first_from(later_start_, from), rows.settled)}, outlook};
    }

private:
    // The first bucket from the series' next one that holds a row, or `max_time`. Moves `row` to
    // it.
    std::int64_t next_occupied(const SeriesView& rows, std::int64_t& row) const {
        for (std::int64_t bucket = rows.series.next;;) {
            const Span times = bucket == min_time ? Span{min_time, min_time} : grid_.at(bucket);
            row = rows.first_from(times.lo, row);
            if (row == rows.series.rows.hi) {
                return max_time;
            }
            if (rows.time(row) < times.hi) {
                return bucket;
            }
            bucket = std::max(bucket + 1, grid_.first_ending_after(rows.time(row)));
            checked(grid_.at(bucket));
        }
    }

    Grid grid_;
    bool fill_;
    bool expanding_;
    std::int64_t open_ = 0; // the first bucket that may get more rows
    std::int64_t open_start_ = 0;
    std::int64_t later_start_ = 0;
};

// A series holds its open session. `next` is the first row not known to have a successor in that,
// and `mark` the session's start.
class Sessions final : public Bounds {
public:
    Sessions(const Duration& gap, const Timing& timing, const Horizon& horizon)
        : Bounds(horizon), calendar_(timing), gap_(gap) {}

    Need list(const SeriesView& rows, Frames& frames) override {
        Series& series = rows.series;
        std::int64_t first = rows.needed;
        std::int64_t end = min_time; // of the open session
        for (std::int64_t row = std::max(series.next, first); row < rows.settled; ++row) {
            series.next = row;
            series.mark = row == first ? rows.time(row) : series.mark;
            end = calendar_.shifted(rows.time(row), gap_);
            const bool goes_on = row + 1 < series.rows.hi && rows.time(row + 1) <= end;
            if (!goes_on && (horizon_.ended || end < horizon_.watermark)) {
                frames.add({first, row + 1}, {series.mark, rows.series.first_number},
                           checked({series.mark, end}));
                first = row + 1;
            }
        }
        const Outlook open{after(end, true), {series.mark, series.first_number}};
        return {first, {first, rows.settled}, first < rows.settled ? open : Outlook{}};
    }

private:
    Calendar calendar_;
    Duration gap_;
};

} // namespace

Reach rolling_reach(const Query& query, std::int64_t first, std::int64_t last) {
    return RollingTimes(query.window, query.timing.value_or(Timing{})).reach(first, last);
}

std::unique_ptr<Bounds> make_bounds(const Query& query, const Horizon& horizon) {
    const Window& window = query.window;
    const Timing timing = query.timing.value_or(Timing{});
    if (query.at) {
        return make_bounds_at(query, horizon);
    }
    if (window.gap) {
        return std::make_unique<Sessions>(*window.gap, timing, horizon);
    }
    if (window.every) {
        return std::make_unique<TimeBuckets>(window, timing, horizon);
    }
    if (window.span) {
        return std::make_unique<RollingTimes>(window, timing, horizon);
    }
    return std::make_unique<RowWindows>(window, horizon);
}

} // namespace windrow::engine
