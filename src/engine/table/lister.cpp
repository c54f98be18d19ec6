#include "src/engine/table/lister.hpp"

#include <algorithm>

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

constexpr std::int64_t after(std::int64_t time, bool strictly) {
    return saturated(WideTicks{time} + (strictly ? 1 : 0));
}

Span checked(Span times) {
    if (times.lo == dawn || times.hi == dusk) {
        throw Failure(Cause::data, "a bucket reaches beyond the times that 64 bits can count; "
                                   "use a coarser time unit, or a shorter bucket");
    }
    return times;
}

// Every window that is measured in rows, and the whole series.
class RowWindows final : public Lister {
public:
    explicit RowWindows(const Window& window) : window_(window) {}

    Need list(const SeriesView& rows, Listing& listing) override {
        const ops::RowRanges ranges = ranges_of(rows);
        const std::int64_t ready =
            std::min(window_.complete_count(rows.settled, horizon_.ended), horizon_.outputs_end);
        const bool rolling = window_.shape == Shape::rolling;
        std::int64_t& next = rows.series.next;
        next = std::max<std::int64_t>(next, 0);
        if (rolling && next < ready) {
            listing.add_rolling(ready - std::exchange(next, ready));
        }
        for (; next < ready; ++next) {
            const Span range = ranges.at(next);
            if (horizon_.ended) {
                listing.add(range, {range.lo, rows.id}, range);
            } else {
                listing.add(range, {rows.time(range.hi - 1), rows.number(range.hi - 1)}, range);
            }
        }

        const std::int64_t own = std::min(rolling ? next * ranges.step : dusk, rows.settled);
        if (rolling) {
            listing.await({rows.least_number(own), 0});
        }
        const Span open = ranges.at(next);
        const std::int64_t other = window_.expanding() ? dusk : ranges.start(next + 1);
        return {std::min(open.lo, own), {open.lo, std::min({open.hi, own, other})}};
    }

    void fill(SeriesView rows, std::int64_t first, Span outputs, const Listing& listing) override {
        const ops::RowRanges ranges = ranges_of(rows);
        for (std::int64_t output = outputs.lo; output < outputs.hi; ++output, ++first) {
            const std::int64_t own = ranges.current(first);
            listing.set_rolling(output, ranges.at(first), own, rows.number(own));
        }
    }

private:
    ops::RowRanges ranges_of(const SeriesView& rows) const {
        return window_.ranges(horizon_.ended ? rows.settled : ops::endless);
    }

    Window window_;
};

class RollingTimes final : public Lister {
public:
    RollingTimes(const Window& window, const Timing& timing)
        : calendar_(timing), stride_(std::min(window.step, ops::endless)) {
        const Duration span = window.span.value_or(Duration{});
        const bool near = window.closed == Closed::right || window.closed == Closed::both;
        const bool far = window.closed == Closed::left || window.closed == Closed::both;
        if (window.anchor == Anchor::forward) {
            back_ = {{}, near};
            ahead_ = {span, far};
        } else if (window.anchor == Anchor::trailing) {
            back_ = {-span, far};
            ahead_ = {{}, near};
        } else {
            // The ends of an odd number of ticks lie between two ticks.
            const std::int64_t tick = nanoseconds_per_second / timing.ticks_per_second;
            const std::int64_t half_day = seconds_per_day / 2 * nanoseconds_per_second;
            const Duration half{span.months / 2, span.days / 2,
                                span.days % 2 * half_day + span.nanoseconds / tick / 2 * tick};
            const bool odd = span.nanoseconds / tick % 2 != 0;
            back_ = {-half, far || odd};
            ahead_ = {half, near || odd};
        }
        for (End* const end : {&back_, &ahead_}) {
            end->varies = calendar_.varies(end->distance);
            end->ticks = calendar_.nominal(end->distance);
        }
    }

    Need list(const SeriesView& rows, Listing& listing) override {
        const Span held = rows.series.rows;
        std::int64_t& next = rows.series.next;
        const std::int64_t first = std::max<std::int64_t>(next, 0);
        // The windows of all earlier rows end by the watermark.
        const std::int64_t doubtful = rows.first_from(
            saturated(horizon_.watermark - ahead_.ticks - calendar_.slack(ahead_.distance)),
            std::min(first * stride_, held.hi));
        next = std::max(first, ops::divide_up(std::min(doubtful, rows.settled), stride_));
        while (next * stride_ < rows.settled &&
               around(rows.time(next * stride_)).hi <= horizon_.watermark) {
            ++next;
        }
        next = std::min(next, horizon_.outputs_end);
        listing.add_rolling(next - first);

        const std::int64_t own = next * stride_;
        const std::int64_t waiting = std::min(own, rows.settled);
        listing.await({rows.least_number(waiting), 0});
        const std::int64_t time = own < rows.settled ? rows.time(own) : horizon_.watermark;
        const std::int64_t earliest = saturated(around(time).lo - calendar_.slack(back_.distance));
        return {std::min(rows.first_from(earliest, held.lo), waiting)};
    }

    std::optional<Span> fixed_reach() const {
        return back_.varies || ahead_.varies ? std::nullopt : std::optional(around(0));
    }

    Reach reach(std::int64_t first, std::int64_t last) const {
        const WideTicks back = calendar_.slack(back_.distance);
        const WideTicks ahead = calendar_.slack(ahead_.distance);
        return {{saturated(around(first).lo - back), saturated(around(last).hi + ahead)},
                {saturated(around(last).lo + back), saturated(around(first).hi - ahead)}};
    }

    [[gnu::flatten]] void fill(SeriesView rows, std::int64_t first, Span outputs,
                               const Listing& listing) override {
        const Span held = rows.series.rows;
        // An end moves by a few rows, and by how many is hard to predict.
        const auto seek = [&](std::int64_t row, std::int64_t time) {
            const auto before = [&](std::int64_t ahead) { return rows.time(row + ahead) < time; };
            if (row + 4 <= held.hi) {
                row += before(0) + before(1) + before(2) + before(3);
            }
            row = row < held.hi && before(0) ? rows.first_from(time, row) : row;
            while (row > held.lo && !before(-1)) {
                --row;
            }
            return row;
        };
        Span range{held.lo, held.lo};
        std::int64_t own = first * stride_;
        for (std::int64_t output = outputs.lo; output < outputs.hi; ++output, own += stride_) {
            const Span times = around(rows.time(own));
            range = {seek(range.lo, times.lo), seek(range.hi, times.hi)};
            listing.set_rolling(output, range, own, rows.number(own));
        }
    }

private:
    struct End {
        Duration distance;
        bool closed = false;
        bool varies = false;
        WideTicks ticks = 0;
    };

    Span around(std::int64_t time) const {
        const auto moved = [&](const End& end) {
            return end.varies ? calendar_.shifted(time, end.distance) : saturated(time + end.ticks);
        };
        return {after(moved(back_), !back_.closed), after(moved(ahead_), ahead_.closed)};
    }

    Calendar calendar_;
    std::int64_t stride_;
    End back_;
    End ahead_;
};

// A series' `next` is the bucket after its last listed one, and its `mark` the start of the first.
class TimeBuckets final : public Lister {
public:
    TimeBuckets(const Window& window, const Timing& timing)
        : grid_(window, timing), fill_(window.fill), expanding_(!window.span) {}

    void begin(const Horizon& horizon) override {
        horizon_ = horizon;
        open_ = grid_.first_ending_after(horizon.watermark);
        open_start_ = open_ == dawn ? dawn : grid_.start(open_);
        later_start_ = open_ == dawn ? dawn : grid_.start(after(open_, true));
    }

    Need list(const SeriesView& rows, Listing& listing) override {
        Series& series = rows.series;
        std::int64_t quota = series.rows.size() - series.hole.size() + horizon_.quota;
        Span range{series.rows.lo, series.rows.lo};
        for (;; --quota) {
            // A portion is filled to its end, since the series goes on.
            const std::int64_t occupied =
                std::min(next_occupied(rows, range.lo), horizon_.outputs_end);
            const bool filling = fill_ && series.next != dawn && occupied != dusk;
            if (filling && WideTicks{occupied} - series.next > most_buckets) {
                throw Failure(Cause::data,
                              "filling a gap between two rows would take {} empty buckets, and the "
                              "limit is {}; check the times, or use longer buckets",
                              WideTicks{occupied} - series.next, most_buckets);
            }
            const std::int64_t bucket = filling ? series.next : occupied;
            if (bucket >= std::min(open_, horizon_.outputs_end)) {
                break;
            }
            if (quota <= 0) {
                listing.cut = true;
                listing.await({bucket, rows.id});
                break;
            }
            const Span times = checked(grid_.at(bucket));
            series.mark = series.next == dawn ? times.lo : series.mark;
            series.next = bucket + 1;
            range.hi = rows.first_from(times.hi, range.lo);
            if (!grid_.skips(bucket)) {
                listing.add({expanding_ ? 0 : range.lo, range.hi}, {bucket, rows.id},
                            grid_.label_of({expanding_ ? series.mark : times.lo, times.hi}));
            }
        }
        if (fill_ && series.next != dawn && !horizon_.ended) {
            listing.await({series.next, rows.id}); // if this key has another row
        }
        if (expanding_) {
            return {0, {0, rows.settled}};
        }
        const std::int64_t from =
            std::min(rows.first_from(open_start_, series.rows.lo), rows.settled);
        return {from, {from, std::min(rows.first_from(later_start_, from), rows.settled)}};
    }

private:
    // The first bucket from the series' next one that holds a row, or `dusk`. Moves `row` to it.
    std::int64_t next_occupied(const SeriesView& rows, std::int64_t& row) const {
        for (std::int64_t bucket = rows.series.next;;) {
            const Span times = bucket == dawn ? Span{dawn, dawn} : grid_.at(bucket);
            row = rows.first_from(times.lo, row);
            if (row == rows.series.rows.hi) {
                return dusk;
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
    std::int64_t open_ = dawn; // the first bucket that may get more rows
    std::int64_t open_start_ = dawn;
    std::int64_t later_start_ = dawn;
};

// A series holds its open session. `next` is the first row not known to have a successor in that,
// and `mark` the session's start.
class Sessions final : public Lister {
public:
    Sessions(const Duration& gap, const Timing& timing) : calendar_(timing), gap_(gap) {}

    Need list(const SeriesView& rows, Listing& listing) override {
        Series& series = rows.series;
        std::int64_t first = series.rows.lo;
        for (std::int64_t row = std::max(series.next, first); row < rows.settled; ++row) {
            series.next = row;
            series.mark = row == first ? rows.time(row) : series.mark;
            const std::int64_t end = calendar_.shifted(rows.time(row), gap_);
            const bool goes_on = row + 1 < series.rows.hi && rows.time(row + 1) <= end;
            if (!goes_on && (horizon_.ended || end < horizon_.watermark)) {
                listing.add({first, row + 1}, {series.mark, rows.id}, checked({series.mark, end}));
                first = row + 1;
            }
        }
        if (first < rows.settled) {
            listing.await({series.mark, rows.id});
        }
        return {first, {first, rows.settled}};
    }

private:
    Calendar calendar_;
    Duration gap_;
};

} // namespace

SeriesView::SeriesView(Series& of, std::int64_t number, const std::int64_t* times,
                       const std::int64_t* numbers, std::int64_t watermark)
    : series(of), id(number), settled(of.rows.hi), times_(times), numbers_(numbers),
      hole_start_(of.hole.lo), known_(std::max(of.rows.lo, of.hole.hi)),
      shift_(of.place_of(known_) - known_) {
    if (times != nullptr && known_ < settled && time(settled - 1) > watermark) {
        settled = first_from(watermark + 1, known_);
    }
}

// Most answers are near, so this doubles its step before it halves it.
std::int64_t SeriesView::first_from(std::int64_t least, std::int64_t row) const {
    Span among{row, row};
    for (std::int64_t step = 1; among.hi < series.rows.hi && time(among.hi) < least; step *= 2) {
        among = {among.hi + 1, std::min(among.hi + step, series.rows.hi)};
    }
    while (!among.empty()) {
        const std::int64_t middle = among.lo + among.size() / 2;
        among = time(middle) < least ? Span{middle + 1, among.hi} : Span{among.lo, middle};
    }
    return among.lo;
}

std::int64_t SeriesView::least_number(std::int64_t row) const {
    std::int64_t least = dusk;
    for (; row < series.rows.hi; ++row) {
        row = series.hole.holds(row) ? series.hole.hi : row;
        least = std::min(least, number(row));
    }
    return least;
}

Reach rolling_reach(const Query& query, std::int64_t first, std::int64_t last) {
    return RollingTimes(query.window, query.timing.value_or(Timing{})).reach(first, last);
}

std::optional<Span> fixed_reach(const Query& query) {
    return query.window.span && query.timing
               ? RollingTimes(query.window, *query.timing).fixed_reach()
               : std::nullopt;
}

std::unique_ptr<Lister> make_lister(const Query& query) {
    const Window& window = query.window;
    const Timing timing = query.timing.value_or(Timing{});
    if (window.gap) {
        return std::make_unique<Sessions>(*window.gap, timing);
    }
    if (window.every) {
        return std::make_unique<TimeBuckets>(window, timing);
    }
    if (window.span) {
        return std::make_unique<RollingTimes>(window, timing);
    }
    return std::make_unique<RowWindows>(window);
}

} // namespace windrow::engine
