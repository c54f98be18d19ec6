#include "src/exec/stages/windows_at.hpp"

namespace windrow::engine {
namespace {

// Finds the first row of a series from a time on.
class Search {
public:
    // It keeps the reference.
    explicit Search(const SeriesView& rows)
        : rows_(rows), held_{std::max(rows.series.rows.lo, rows.series.hole.hi),
                             rows.series.rows.hi},
          times_(rows.times_from(held_.lo)) {}

    // An end mostly moves by a few rows, and by how many is hard to predict.
    std::int64_t operator()(std::int64_t time, std::int64_t row) const {
        constexpr int few = 16;
        if (time <= min_time + 1) {
            return rows_.series.rows.lo;
        }
        if (row > held_.lo && row + few <= held_.hi) {
            if (const std::int64_t* at = times_ + (row - held_.lo);
                at[-1] < time && at[few - 1] >= time) {
                const int quarters = (at[3] < time) + (at[7] < time) + (at[11] < time);
                at += 4L * quarters;
                return row + 4L * quarters + (at[0] < time) + (at[1] < time) + (at[2] < time);
            }
        }
        return far_from(time, row);
    }

private:
    [[gnu::noinline]] std::int64_t far_from(std::int64_t time, std::int64_t row) const {
        const Span all = rows_.series.rows;
        return ops::first_near([this](std::int64_t i) { return rows_.time(i); }, time,
                               std::clamp(row, all.lo, all.hi), all);
    }

    const SeriesView& rows_;
    Span held_; // after any hole
    const std::int64_t* times_;
};

class WindowsAt final : public Bounds {
public:
    WindowsAt(const Query& query, const Horizon& horizon)
        : Bounds(horizon), calendar_(query.clock()), window_(calendar_.window_at(query.window)) {}

    // If it holds for a time, it does for all earlier ones. The rows before `ready` have their
    // columns, and no other row is before `watermark`.
    bool is_complete(const SeriesView& rows, std::int64_t time, std::int64_t ready,
                     std::int64_t watermark) const {
        if (window_.over_time) {
            return around(time).hi + calendar_.slack(window_.ends.ahead) <= watermark;
        }
        return time < watermark &&
               window_.range(calendar_, time, Search(rows), {ready, ready}).hi <= ready;
    }

    Need list(const SeriesView& rows, Frames& frames) override {
        const SeriesView at = rows.at();
        const Span held = rows.series.rows;
        const std::int64_t answered = rows.series.next = at.series.next;
        frames.count += answered;

        // No row that is still to be answered is earlier.
        const bool waits = answered < at.series.rows.hi;
        const std::int64_t time =
            std::min(horizon_.at_watermark, waits ? at.time(answered) : max_time);
        Need need{rows.settled};
        need.outlook.pending = waits ? SortKey{at.least_number(answered), 0} : last_key;
        if (time == max_time) {
            return need;
        }
        if (!window_.over_time) {
            const std::int64_t own = std::min(rows.first_from(time, held.lo), rows.settled) - 1;
            need.from = std::clamp(window_.of_rows.start(own), held.lo, rows.settled);
            return need;
        }
        const WideTicks slack = calendar_.slack(window_.ends.back);
        need.from =
            std::min(rows.first_from(saturated(around(time).lo - slack), held.lo), rows.settled);
        if (around(max_time - 1).lo <= min_time + 1) {
            need.whole = {need.from,
                          std::min(rows.first_from(around(time).hi, need.from), rows.settled)};
        } else if (need.from < held.hi) {
            need.outlook.due = saturated(rows.time(held.hi - 1) -
                                         calendar_.nominal(window_.ends.back) + 2 * slack + 1);
        }
        return need;
    }

    bool rolls() const override { return true; }

    [[gnu::flatten]] void fill(const SeriesView& rows, std::int64_t first,
                               std::span<Span> ranges) override {
        const std::int64_t* const times = rows.at().times_from(first);
        const Search search(rows);
        const ops::WindowAt window = window_;
        const auto find = [&, end = rows.series.rows.hi](std::size_t i, Span near) {
            near = window.range(calendar_, times[i], search, near);
            ranges[i] = {std::min(near.lo, end), std::min(near.hi, end)};
            return near;
        };
        // Each search waits for the one before, so two halves take turns.
        const std::size_t half = (ranges.size() + 1) / 2;
        Span early;
        Span late;
        for (std::size_t i = 0; i < half; ++i) {
            early = find(i, early);
            late = find(ranges.size() - half + i, late);
        }
    }

private:
    Span around(std::int64_t time) const { return window_.ends.around(calendar_, time); }

    Calendar calendar_;
    ops::WindowAt window_;
};

} // namespace

void hold_back_incomplete(const Query& query, const Horizon& horizon, const OrderedRows& rows,
                          Span series) {
    const WindowsAt windows(query, horizon);
    for (std::int64_t s = series.lo; s < series.hi; ++s) {
        const SeriesView own(rows, s, horizon.watermark);
        const SeriesView at = own.at();
        const std::int64_t ready = rows.waits[s].ready;
        const std::int64_t watermark = ready < own.settled ? own.time(ready) : horizon.watermark;
        const Places times(at.times_from(0), at.series.next);
        const auto is_complete = [&](std::int64_t time) {
            return windows.is_complete(own, time, ready, watermark);
        };
        at.series.next = std::ranges::partition_point(times, is_complete) - times.begin();
    }
}

std::unique_ptr<Bounds> make_bounds_at(const Query& query, const Horizon& horizon) {
    return std::make_unique<WindowsAt>(query, horizon);
}

} // namespace windrow::engine
