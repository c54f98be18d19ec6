#include "src/mpi/division.hpp"

#include <algorithm>

#include "src/exec/partitioning.hpp"
#include "src/exec/stream.hpp"

namespace windrow::mpi {
namespace {

// The places where the windows of some outputs start or end.
struct Edges {
    const ops::RowRanges& ranges;
    Span outputs;

    // From the last that is at most `row`, to the next. The hull's ends stand in for none.
    Span around(std::int64_t row) const {
        Span found = ranges.hull(outputs);
        const auto narrow = [&](std::int64_t passed, std::int64_t Span::*edge) {
            passed = std::clamp(passed, outputs.lo, outputs.hi);
            if (passed > outputs.lo) {
                found.lo = std::max(found.lo, ranges.at(passed - 1).*edge);
            }
            if (passed < outputs.hi) {
                found.hi = std::min(found.hi, ranges.at(passed).*edge);
            }
        };
        narrow(ranges.starting_before(row + 1), &Span::lo);
        narrow(ranges.ending_by(row), &Span::hi);
        return found;
    }
};

} // namespace

Owners Owners::evenly(std::int64_t rows, std::int64_t partition_rows, int ranks) {
    const std::int64_t partitions = ops::divide_up(rows, partition_rows);
    std::vector<std::int64_t> starts;
    for (int rank = 0; rank <= ranks; ++rank) {
        starts.push_back(std::min(partitions * rank / ranks * partition_rows, rows));
    }
    return {starts, partition_rows};
}

void Assignment::total_longer(const engine::Plan& plan, Span own, Span before, Span after) {
    // A stream wants to see the last row of such a stretch, and all those that have an output.
    --before.hi;
    --after.hi;
    if (plan.rolls()) {
        before.hi = std::min(before.hi, own.lo);
        after.lo = std::max(after.lo, own.hi);
    }
    for (const Span stretch : {before, after}) {
        const Span whole = engine::Partitioning{ops::block_rows}.whole_in(stretch.overlap(rows));
        totalled = whole.size() > totalled.size() && !plan.needs_rows ? whole : totalled;
    }
    portion.skips = !totalled.empty();
}

Assignment assign_rows(const engine::Plan& plan, const Owners& owners, int rank) {
    const engine::Window& window = plan.query.window;
    const ops::RowRanges ranges = window.ranges(owners.rows);
    const Span own = owners.of(rank);
    const auto first_output = [&](std::int64_t row) {
        return window.shape == engine::Shape::whole ? 0 : ops::divide_up(row, ranges.step);
    };
    const Span outputs{first_output(own.lo), rank + 1 == owners.ranks
                                                 ? window.output_count(owners.rows)
                                                 : first_output(own.hi)};
    if (outputs.empty()) {
        return {true, {}, {0, outputs}, {}};
    }
    const Span rows = engine::with_own_rows(ranges, outputs, ranges.hull(outputs));
    Assignment assignment{false, rows, {rows.lo, outputs}, {}};
    if (plan.query.runs_in_rounds()) {
        const Edges edges{ranges, outputs};
        assignment.total_longer(plan, own, edges.around(own.lo - 1), edges.around(own.hi));
    }
    return assignment;
}

Division::Division(const engine::Plan& plan, const Owners& owners,
                   std::vector<Assignment> assignments)
    : ranges_(plan.query.window.ranges(owners.rows)), in_rounds_(plan.query.runs_in_rounds()),
      needs_rows_(plan.needs_rows), owners_(owners), assignments_(std::move(assignments)) {}

std::vector<Stretch> Division::totals_within(Span rows, int reader) const {
    const Assignment& work = of(reader);
    std::vector<Stretch> found;
    if (in_rounds_ || needs_rows_) {
        if (const Span part = work.totalled.overlap(rows); !part.empty()) {
            found.push_back({part, true, part.lo > work.totalled.lo});
        }
        return found;
    }
    // A bucket that other ranks add to is totalled as a whole, so that all can start on it at once.
    const Edges edges{ranges_, work.portion.outputs};
    const Span own = owners_.of(reader);
    const Span streamed =
        ranges_.rolling ? own : Span{edges.around(own.lo - 1).hi, edges.around(own.hi).lo};
    const std::int64_t unit = owners_.partition_rows;
    const engine::Partitioning partitions{unit};
    for (Span rest = partitions.whole_in(rows); !rest.empty();) {
        const Span free = edges.around(rest.lo);
        Span part = partitions.whole_in(rest.overlap(free));
        if (rest.lo < streamed.lo && !streamed.empty()) {
            part = partitions.whole_in(part.overlap({0, streamed.lo}));
        }
        if (streamed.holds(rest.lo)) {
            rest.lo = ops::divide_up(streamed.hi, unit) * unit;
        } else if (part.empty() || part.lo != rest.lo) {
            rest.lo += unit;
        } else {
            found.push_back({part, true, part.lo > free.lo});
            rest.lo = part.hi;
        }
    }
    return found;
}

std::vector<Stretch> Division::stretches(int owner, int reader) const {
    Span rest = of(reader).rows.overlap(owners_.of(owner));
    std::vector<Stretch> all;
    if (rest.empty()) {
        return all;
    }
    const auto add_rows = [&](std::int64_t end) {
        const std::int64_t unit = owner == reader ? ops::endless : owners_.partition_rows;
        for (; rest.lo < end; rest.lo = all.back().rows.hi) {
            all.push_back({{rest.lo, std::min((rest.lo / unit + 1) * unit, end)}});
        }
    };
    for (const Stretch& totals : totals_within(rest, reader)) {
        add_rows(totals.rows.lo);
        all.push_back(totals);
        rest.lo = totals.rows.hi;
    }
    add_rows(rest.hi);
    return all;
}

} // namespace windrow::mpi
