#include "src/exec/stages/bounds.hpp"

namespace windrow::engine {
namespace {

// A shorter hole would save less memory than its carry takes.
constexpr std::int64_t least_hole_rows = 4 * ops::run_length;

// A hole stops short of the last row, whose time may yet be asked for.
Span hole_in(Span rows) {
    const Span runs = ops::nodes_inside({rows.lo, rows.hi - 1}, 1);
    const Span hole{runs.lo * ops::run_length, runs.hi * ops::run_length};
    return rows.empty() || hole.size() < least_hole_rows ? Span{} : hole;
}

// Totals can stand in where the bounds would leave no hole. That one stays until it is passed.
Kept kept_of(const Series& series, std::int64_t from, Span hole) {
    const bool stays = !series.hole.empty() && from < series.hole.hi && !hole.holds(series.hole);
    return stays ? Kept{std::min(from, series.hole.lo), series.hole} : Kept{from, hole};
}

// Says which row each of these rolling windows is of. The first is the series' window `first`.
void name_rows(const SeriesView& rows, std::int64_t first, std::int64_t step, Span outputs,
               const Frames& frames) {
    const auto row_of = [=](std::int64_t output) { return (first + output - outputs.lo) * step; };
    for (std::int64_t i = outputs.lo; i < std::min(outputs.hi, frames.first_keys.size()); ++i) {
        frames.first_keys[i] = rows.number(row_of(i));
    }
    for (std::int64_t i = outputs.lo; i < std::min(outputs.hi, frames.current.size()); ++i) {
        frames.current[i] = row_of(i);
    }
}

} // namespace

SeriesView::SeriesView(const OrderedRows& rows, std::int64_t index, std::int64_t watermark)
    : series(rows.series[index]), settled(series.rows.hi),
      needed(rows.passes > 0 ? rows.progress_of(index, rows.passes - 1).from : series.rows.lo),
      times_(rows.times()), numbers_(rows.numbers.as<std::int64_t>()), hole_start_(series.hole.lo),
      known_(std::max(series.rows.lo, series.hole.hi)), shift_(series.place_of(known_) - known_),
      at_(rows.at.get()), index_(index) {
    if (times_ != nullptr && known_ < settled && time(settled - 1) > watermark) {
        settled = first_from(watermark + 1, known_);
    }
}

std::int64_t SeriesView::first_from(std::int64_t least, std::int64_t row) const {
    return ops::first_near([this](std::int64_t i) { return time(i); }, least, row,
                           {row, series.rows.hi});
}

std::int64_t SeriesView::least_number(std::int64_t row) const {
    std::int64_t least = max_time;
    for (; numbers_ != nullptr && row < series.rows.hi; ++row) {
        row = series.hole.holds(row) ? series.hole.hi : row;
        least = std::min(least, number(row));
    }
    return least;
}

// Rows that lack a column yet count as not having come. The windows that wait for them still have
// their places among those of other series.
Need Bounds::list_ready(SeriesView& rows, const Wait& wait, Frames& frames) {
    const std::int64_t settled = rows.settled;
    const Horizon whole = horizon_;
    if (wait.ready >= settled && wait.until == max_time) {
        return list(rows, frames);
    }
    rows.settled = std::min(wait.ready, wait.until);
    horizon_.ended = wait.until != max_time;
    horizon_.watermark =
        rows.has_times() && rows.settled < settled ? rows.time(rows.settled) : whole.watermark;
    look_again();
    Need need = list(rows, frames);
    rows.settled = settled;
    horizon_ = whole;
    look_again();
    if (!rolls()) {
        const Series listed = rows.series;
        const std::int64_t needed = std::exchange(rows.needed, need.from);
        Frames later;
        const SortKey after = list(rows, later).outlook.pending;
        rows.series = listed;
        rows.needed = needed;
        need.outlook = {
            std::min(need.outlook.due, max_time - 1),
            std::min(
                {need.outlook.pending, after,
                 later.count > 0 ? SortKey{later.first_keys[0], later.second_keys[0]} : last_key})};
    }
    return need;
}

Frames Bounds::list(const OrderedRows& rows, Span series, bool makes_holes, Bounds* ending) {
    Frames frames;
    for (std::int64_t s = series.lo; s < series.hi; ++s) {
        SeriesView view(rows, s, horizon_.watermark);
        const std::int64_t before = frames.count;
        Need need = rows.has_ended(s)       ? ending->list(view, frames)
                    : rows.waits.size() > 0 ? list_ready(view, rows.waits[s], frames)
                                            : list(view, frames);
        if (rows.passes > 0) {
            const Wait& wait = rows.waits[s];
            rows.progress_of(s, rows.passes - 1).from = need.from;
            need.from = std::min(need.from, wait.needed);
            need.whole.hi = std::min(need.whole.hi, wait.needed);
            need.outlook.due = std::min(need.outlook.due, wait.due);
        }
        if (frames.count > before) {
            frames.groups.push_back({s, frames.count, view.series.next});
        }
        Kept& kept = rows.series[s].kept;
        if (rows.has_ended(s)) {
            kept = {view.series.rows.hi};
            continue;
        }
        kept = kept_of(view.series, need.from, makes_holes ? hole_in(need.whole) : Span{});
        kept.outlook = need.outlook;
        if (view.series.latest != min_time) {
            kept.outlook.due = std::min(
                kept.outlook.due, saturated(WideTicks{view.series.latest} + horizon_.expiry + 1));
        }
        if (!kept.hole.empty()) {
            kept.outlook.due = min_time; // each round writes all carries anew
        } else if (view.settled < view.series.rows.hi) {
            kept.outlook.due = std::min(kept.outlook.due, view.time(view.settled));
        }
    }
    return frames;
}

Frames Bounds::complete(const Plan& plan, const OrderedRows& rows, const Frames& listed,
                        Span outputs) {
    const Window& window = plan.query.window;
    Frames part;
    part.count = outputs.size();
    if (plan.rolls()) {
        if (!window.over_time() && (!plan.query.at || plan.picks)) {
            part.rule = window.ranges(ops::endless);
        }
        part.ranges.resize(part.rule ? 0 : part.count);
        part.first_keys.resize(horizon_.in_step ? 0 : part.count);
        part.current.resize(plan.ranks && !part.rule ? part.count : 0);
    } else {
        part.ranges = listed.ranges.slice(outputs);
        for (const auto labels :
             {&Frames::first_keys, &Frames::second_keys, &Frames::starts, &Frames::ends}) {
            part.*labels = (listed.*labels).slice(outputs);
        }
    }
    Span own{outputs.lo, outputs.lo};
    for (auto group = listed.group_of(outputs.lo); own.hi < outputs.hi; ++group) {
        own = {own.hi, std::min(outputs.hi, group->end)};
        part.groups.push_back(
            {group->series, own.hi - outputs.lo, group->next - (group->end - own.hi)});
        if (plan.rolls()) {
            const SeriesView view(rows, group->series, horizon_.watermark);
            const std::int64_t first = group->next - (group->end - own.lo);
            const Span places{own.lo - outputs.lo, own.hi - outputs.lo};
            if (!part.rule) {
                fill(view, first, {&part.ranges[places.lo], &part.ranges[places.hi]});
            }
            name_rows(plan.query.at ? view.at() : view, first, std::min(window.step, ops::endless),
                      places, part);
        }
    }
    return part;
}

} // namespace windrow::engine
