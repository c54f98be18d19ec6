// The bounds stage: lists the windows of a series whose rows have all come. Each kind of window has
// a class for that.
#pragma once

#include <memory>

#include "src/exec/stages/series.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// Windows, series by series. A rolling window has only the first number of its SortKey: that of
// its input row, unless the graph runs in step.
struct Frames {
    struct Group {
        std::int64_t series; // among the active ones
        std::int64_t end;    // of its windows
        std::int64_t next; // for a rolling window, the number of the one after those, in its series
    };

    std::int64_t count = 0;
    std::vector<Group> groups;
    // Rolling windows of rows follow a rule, and have no `ranges` or `current`.
    std::optional<ops::RowRanges> rule;
    Buffer<Span> ranges;
    Buffer<std::int64_t> current; // each rolling window's own row, if the plan ranks it
    Buffer<std::int64_t> first_keys;
    Buffer<std::int64_t> second_keys;
    Buffer<std::int64_t> starts;
    Buffer<std::int64_t> ends;
    bool cut = false; // a series has more than its quota

    void add(Span range, SortKey key, Span label) {
        ++count;
        ranges.push_back(range);
        first_keys.push_back(key.first);
        second_keys.push_back(key.second);
        starts.push_back(label.lo);
        ends.push_back(label.hi);
    }
    // Of a window in one of the groups.
    Span range(const OrderedRows& rows, const Group& group, std::int64_t output) const {
        return rule ? rule->at(group.next - (group.end - output))
                          .overlap({0, rows.series[group.series].rows.hi})
                    : ranges[output];
    }
    auto group_of(std::int64_t output) const {
        return std::ranges::partition_point(
            groups, [&](const Group& group) { return group.end <= output; });
    }
};

// A series with its times and row numbers. Those that are not held read as the next that is: a
// hole lies only where that makes no difference.
class SeriesView {
public:
    SeriesView(const OrderedRows& rows, std::int64_t index, std::int64_t watermark);

    bool has_times() const { return times_ != nullptr; }
    std::int64_t time(std::int64_t row) const { return times_ != nullptr ? times_[place(row)] : 0; }
    std::int64_t number(std::int64_t row) const { return numbers_[place(row)]; }
    // From `row` on, which is held and not before a hole.
    const std::int64_t* times_from(std::int64_t row) const { return times_ + place(row); }
    // The first row from `row` on whose time is at least `least`, or the end.
    std::int64_t first_from(std::int64_t least, std::int64_t row) const;
    // The least number of the rows from `row` on, or `max_time`.
    std::int64_t least_number(std::int64_t row) const;
    // The other table's rows of the same key.
    SeriesView at() const { return {*at_, index_, max_time}; }

    Series& series;
    std::int64_t settled; // the rows before this have their final positions
    std::int64_t needed;  // the first row that its windows need; steps may hold earlier ones

private:
    std::int64_t place(std::int64_t row) const {
        return row < hole_start_ ? series.place_of(std::max(row, series.rows.lo))
                                 : std::max(row, known_) + shift_;
    }

    const std::int64_t* times_;
    const std::int64_t* numbers_;
    std::int64_t hole_start_;
    std::int64_t known_; // all rows from this one on are held
    std::int64_t shift_;
    const OrderedRows* at_;
    std::int64_t index_;
};

// What the windows that are not listed yet need of a series.
struct Need {
    std::int64_t from;
    Span whole = {};      // each holds all of these rows, or none
    Outlook outlook = {}; // as far as its settled rows tell
};

// Not thread-safe, so each task makes its own.
class Bounds {
public:
    explicit Bounds(const Horizon& horizon) : horizon_(horizon) {}
    virtual ~Bounds() = default;

    // Lists some of the active series, and says in each what it keeps. Without `makes_holes`, that
    // is every row that is needed. Those that have ended are for `ending` to list.
    Frames list(const OrderedRows& rows, Span series, bool makes_holes, Bounds* ending);
    // Some of those windows, with the ranges that a rolling window has only been counted for.
    Frames complete(const Plan& plan, const OrderedRows& rows, const Frames& listed, Span outputs);

protected:
    virtual Need list(const SeriesView& rows, Frames& frames) = 0;
    // Rolling windows are as many as rows, so `list` only counts them, and leaves the series'
    // `next` after the last. Unless they follow a rule, this finds the ranges of those from the
    // series' window `first` on.
    virtual void fill(const SeriesView& /*rows*/, std::int64_t /*first*/,
                      std::span<Span> /*ranges*/) {}
    // For when the watermark of `horizon_` has changed.
    virtual void look_again() {}
    virtual bool rolls() const { return false; }

    Horizon horizon_;

private:
    Need list_ready(SeriesView& rows, const Wait& wait, Frames& frames);
};

std::unique_ptr<Bounds> make_bounds(const Query& query, const Horizon& horizon);

// Some times that together hold the rolling windows of all rows from time `first` to time `last`,
// and some that each of those windows holds.
struct Reach {
    Span hull;
    Span core;
};
Reach rolling_reach(const Query& query, std::int64_t first, std::int64_t last);

} // namespace windrow::engine
