#include "src/exec/stages/windows_at.hpp"

namespace windrow::engine {
namespace {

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
        return time < watermark && range(rows, time, {ready, ready}).hi <= ready;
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
        const std::int64_t* time = rows.at().times_from(first);
        Span near;
        for (Span& own : ranges) {
            near = range(rows, *time++, near);
            own = {std::min(near.lo, rows.series.rows.hi), std::min(near.hi, rows.series.rows.hi)};
        }
    }

private:
    Span around(std::int64_t time) const { return window_.ends.around(calendar_, time); }
    Span range(const SeriesView& rows, std::int64_t time, Span near) const {
        return window_.range(
            calendar_, time, [&](std::int64_t row) { return rows.time(row); }, rows.series.rows,
            near);
    }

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
