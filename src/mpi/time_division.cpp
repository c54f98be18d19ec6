#include "src/mpi/time_division.hpp"

#include "src/exec/partitioning.hpp"
#include "src/exec/stages/bounds.hpp"

namespace windrow::mpi {
namespace {

using engine::max_time;
using engine::min_time;
using engine::Reach;

// Turns their times into rows.
void locate(const TimeSurvey& survey, std::vector<Reach>& reaches) {
    std::vector<std::int64_t> all;
    for (const auto& [hull, core] : reaches) {
        all.insert(all.end(), {hull.lo, hull.hi, core.lo, core.hi});
    }
    survey.locate(all);
    for (std::size_t i = 0; i < reaches.size(); ++i) {
        reaches[i] = {{all[4 * i], all[4 * i + 1]}, {all[4 * i + 2], all[4 * i + 3]}};
    }
}

// `reach` is in rows.
Assignment assignment_of(const engine::Plan& plan, Span own, Reach reach, Span outputs,
                         std::int64_t start_time = 0) {
    Assignment assignment{outputs.empty(), {}, {reach.hull.lo, outputs, start_time}, {}};
    if (!assignment.idle) {
        assignment.rows = reach.hull;
        assignment.total_longer(plan, own, reach.core, reach.core);
    }
    return assignment;
}

std::vector<Assignment> assign_rolling(const engine::Plan& plan, const Owners& owners,
                                       const TimeSurvey& survey) {
    const engine::Query& query = plan.query;
    std::vector<Reach> reaches;
    for (const Outline& outline : survey.outlines()) {
        reaches.push_back(
            outline.first_picked > outline.last_picked
                ? Reach{{min_time, min_time}, {min_time, min_time}}
                : engine::rolling_reach(query, outline.first_picked, outline.last_picked));
    }
    locate(survey, reaches);
    const ops::RowRanges ranges = query.window.ranges(owners.rows);
    std::vector<Assignment> all;
    for (int rank = 0; rank < owners.ranks; ++rank) {
        const Span own = owners.of(rank);
        const Span outputs{ops::divide_up(own.lo, ranges.step),
                           ops::divide_up(own.hi, ranges.step)};
        Reach& reach = reaches[rank];
        reach.hull = engine::with_own_rows(ranges, outputs, reach.hull);
        all.push_back(assignment_of(plan, own, reach, outputs));
    }
    return all;
}

// The times of some buckets, which end after `before` and by `last`. Either end of them may be
// open.
Reach reach_of_buckets(const engine::Query& query, const engine::Grid& grid, Span buckets,
                       std::int64_t before, std::int64_t last) {
    const std::optional<engine::Duration>& width = query.window.span;
    const engine::WideTicks slack = engine::Calendar(query.timing.value_or(engine::Timing{}))
                                        .slack(width.value_or(engine::Duration{}));
    Reach reach{{min_time, max_time}, {min_time, min_time}};
    if (buckets.hi != max_time) {
        reach.hull.hi = std::min(last, engine::saturated(grid.at(buckets.hi - 1).hi + slack));
    }
    if (buckets.lo == min_time) {
        return reach;
    }
    reach.core.hi = engine::saturated(grid.at(buckets.lo).hi - slack);
    if (width) {
        std::int64_t latest = buckets.lo; // to start among the earlier ranks' rows
        const auto starts_there = [&](std::int64_t bucket) {
            return bucket < buckets.hi && grid.start(bucket) <= before;
        };
        for (std::int64_t leap = 1; leap > 0;) {
            const bool further = starts_there(latest + leap);
            latest += further ? leap : 0;
            leap = further ? 2 * leap : leap / 2;
        }
        reach.hull.lo = grid.start(buckets.lo);
        reach.core = reach.core.overlap(
            {grid.start(latest), latest + 1 < buckets.hi ? grid.start(latest + 1) : max_time});
    }
    return reach;
}

// A rank that has no row in any bucket gets none, so each one's are between two that hold a row.
std::vector<Assignment> assign_buckets(const engine::Plan& plan, const Owners& owners,
                                       const TimeSurvey& survey) {
    const engine::Query& query = plan.query;
    const engine::Grid grid(query.window, query.timing.value_or(engine::Timing{}));
    const std::vector<Outline>& outlines = survey.outlines();
    std::vector<Span> buckets(owners.ranks);
    std::vector<Reach> reaches(owners.ranks, {{min_time, min_time}, {min_time, min_time}});
    auto left = std::ranges::count_if(outlines, &Outline::in_bucket);
    std::int64_t before = min_time;
    std::int64_t start_time = max_time;
    for (int rank = 0; rank < owners.ranks; ++rank) {
        if (const Outline& outline = outlines[rank]; outline.in_bucket) {
            start_time = std::min(start_time, grid.start(grid.first_ending_after(outline.first)));
            buckets[rank] = {grid.first_ending_after(before),
                             --left > 0 ? grid.first_ending_after(outline.last) : max_time};
            if (!buckets[rank].empty()) {
                reaches[rank] = reach_of_buckets(query, grid, buckets[rank], before, outline.last);
            }
            before = outline.last;
        }
    }
    locate(survey, reaches);
    std::vector<Assignment> all;
    all.reserve(owners.ranks);
    for (int rank = 0; rank < owners.ranks; ++rank) {
        all.push_back(
            assignment_of(plan, owners.of(rank), reaches[rank], buckets[rank], start_time));
    }
    return all;
}

std::vector<Assignment> assign_sessions(const engine::Plan& plan, const Owners& owners,
                                        const TimeSurvey& survey) {
    const engine::Query& query = plan.query;
    const engine::Calendar calendar(query.timing.value_or(engine::Timing{}));
    // The first row and the time of the session that holds each rank's first row, and of one after
    // the last.
    std::vector<std::pair<std::int64_t, std::int64_t>> starts;
    std::pair<std::int64_t, std::int64_t> open{0, min_time};
    std::int64_t ends = min_time; // unless another row comes by then
    for (int rank = 0; rank < owners.ranks; ++rank) {
        const Outline& outline = survey.outlines()[rank];
        if (!outline.empty && outline.first > ends) {
            open = {owners.of(rank).lo, outline.first};
        }
        starts.push_back(open);
        if (outline.session_row > 0) {
            open = {outline.session_row, outline.session_time};
        }
        if (!outline.empty) {
            ends = calendar.shifted(outline.last, query.window.gap.value_or(engine::Duration{}));
        }
    }
    std::vector<Assignment> all(owners.ranks);
    std::int64_t end = owners.rows;
    for (int rank = owners.ranks - 1; rank >= 0; --rank) {
        const Span own = owners.of(rank);
        const auto [first, time] = starts[rank];
        if (!own.empty() && first < end) {
            all[rank] = assignment_of(plan, own, {{first, end}, {first, own.lo + 1}},
                                      {own.lo, max_time}, time);
            end = first;
        }
    }
    return all;
}

} // namespace

std::vector<Assignment> assign_times(const engine::Plan& plan, const Owners& owners,
                                     const TimeSurvey& survey) {
    const engine::Query& query = plan.query;
    const auto assign = query.window.gap     ? assign_sessions
                        : query.window.every ? assign_buckets
                                             : assign_rolling;
    return assign(plan, owners, survey);
}

} // namespace windrow::mpi
