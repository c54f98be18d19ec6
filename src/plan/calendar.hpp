// A query's durations and buckets, in the ticks of its time column.
#pragma once

#include "codelets/table/clock.hpp"
#include "src/plan/query.hpp"

namespace windrow::engine {

using ops::max_time;
using ops::min_time;
using ops::saturated;
using ops::WideTicks;

// More empty buckets than this in a row, or more that hold one row, are taken for a mistake.
constexpr std::int64_t most_buckets = 100'000'000;

// Not thread-safe.
class Calendar : public ops::Clock<Zone> {
public:
    explicit Calendar(const Timing& timing)
        : Clock{timing.ticks_per_second, timing.zone.has_value(), timing.zone.value_or(Zone())} {}

    // Whether `length` is a different number of ticks at different times.
    bool varies(const Duration& length) const {
        return length.months != 0 || (length.days != 0 && zoned);
    }
    // Its ticks, with days of 24 hours and months of 31 days.
    WideTicks nominal(const ops::Shift& by) const {
        return (by.months * 31 + by.days) * day() + by.ticks;
    }
    WideTicks nominal(const Duration& length) const { return nominal(shift_of(length)); }
    // How far `shifted` may step back when its time steps forward: the 30th of March is a month
    // after the end of February, and so is the 31st.
    WideTicks slack(const ops::Shift& by) const { return by.varies() ? 2 * day() : 0; }
    WideTicks slack(const Duration& length) const { return slack(shift_of(length)); }

    ops::Shift shift_of(const Duration& length) const;
    std::int64_t shifted(std::int64_t time, const Duration& length) const {
        return time == min_time || time == max_time ? time : Clock::shifted(time, shift_of(length));
    }
    // Of a rolling window over time.
    ops::RollingEnds ends_of(const Window& window) const;
    // Of any rolling window, for the rows of another table.
    ops::WindowAt window_at(const Window& window) const;
};

// Numbers the moments at which a clock shows `origin` plus a multiple of `step`. Those that it
// shows twice count twice, and those that it skips at one change count once, at that change. With a
// zone, the step must divide a day. Not thread-safe.
class Steps {
public:
    Steps(WideTicks origin, WideTicks step, const Timing& clock);

    WideTicks start(WideTicks number) const {
        const WideTicks guess = start_in(recent_, number);
        return is_recent(guess) ? guess : find_start(number);
    }
    WideTicks last_starting_by(WideTicks time) const;

private:
    // From here to the next run, moments are one step apart. The first run also reaches back.
    struct Run {
        WideTicks start;
        WideTicks number;
    };

    WideTicks start_in(const Run& run, WideTicks number) const {
        return run.start + (number - run.number) * step_;
    }
    bool is_recent(WideTicks time) const {
        return time >= recent_times_.lo && time < recent_times_.hi;
    }
    // Makes the run before `next` the recent one.
    void recall(std::vector<Run>::const_iterator next) const;
    WideTicks find_start(WideTicks number) const;
    WideTicks last_known_by(WideTicks time) const;
    // The numbers in the first cycle of the zone's yearly rules: the least, and how many.
    std::pair<WideTicks, WideTicks> first_cycle() const;
    void pass_change(std::int64_t second) const;

    WideTicks origin_;
    WideTicks step_;
    WideTicks ticks_per_second_;
    Zone zone_;
    // The zone's changes are followed only as far as anyone has asked.
    mutable std::vector<Run> runs_;
    mutable std::optional<std::int64_t> next_change_; // in seconds
    mutable Run recent_{};
    mutable Span recent_times_; // for which that run is known to hold
};

// The buckets of a window over time, by number. Their times are half-open, so those that are closed
// on the right lie one tick after their labels.
class Grid {
public:
    Grid(const Window& window, const Timing& timing);

    std::int64_t start(std::int64_t bucket) const;
    // For an expanding window, only the times since the bucket before.
    Span at(std::int64_t bucket) const {
        Known& known = known_[static_cast<std::size_t>(bucket) % known_count];
        if (known.bucket != bucket) {
            known = {bucket, work_out(bucket)};
        }
        return known.times;
    }
    Span label_of(Span times) const { return {times.lo - lag_, times.hi - lag_}; }
    // A zone can skip a whole day.
    bool skips(std::int64_t bucket) const {
        return by_date_ && (at(bucket).empty() || at(bucket).lo == at(bucket + 1).lo);
    }
    std::int64_t first_ending_after(std::int64_t time) const;

private:
    Span work_out(std::int64_t bucket) const;
    // These are of labels.
    WideTicks wall_start(std::int64_t bucket, const Duration& beyond = {}) const;
    WideTicks end_by_date(std::int64_t bucket, std::int64_t start) const;
    WideTicks end_in_steps(std::int64_t bucket) const;
    WideTicks last_starting_by(std::int64_t time) const;

    std::int64_t lagged(WideTicks label) const {
        return label <= min_time ? min_time : saturated(label + lag_);
    }

    Calendar calendar_;
    Duration step_;
    Duration width_;
    Duration offset_;
    std::int64_t lag_;
    WideTicks step_ticks_;
    WideTicks origin_; // bucket 0 on the wall, but for the offset's months
    bool by_date_;     // steps are months, or days in a zone; `steps_` has all others
    bool divides_day_;
    Steps steps_;
    // Where neither varies, the width is counted in whole steps and the ticks beyond them.
    bool in_steps_;
    WideTicks whole_steps_;
    WideTicks rest_;
    // One key after another asks for the same buckets.
    struct Known {
        std::int64_t bucket = min_time;
        Span times;
    };
    static constexpr std::size_t known_count = 1024;
    mutable std::vector<Known> known_ = std::vector<Known>(known_count);
};

} // namespace windrow::engine
