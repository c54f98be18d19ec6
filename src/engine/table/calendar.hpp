// Arithmetic on the ticks of a time column. Results saturate at `dawn` and `dusk`.
#pragma once

#include "src/engine/query.hpp"

namespace windrow::engine {

// Before and after every row's time.
constexpr std::int64_t dawn = INT64_MIN;
constexpr std::int64_t dusk = INT64_MAX;

// More empty buckets than this in a row, or more that hold one row, are taken for a mistake.
constexpr std::int64_t most_buckets = 100'000'000;

using WideTicks = __int128;

constexpr std::int64_t saturated(WideTicks ticks) {
    return ticks < dawn ? dawn : ticks > dusk ? dusk : static_cast<std::int64_t>(ticks);
}

// Not thread-safe.
class Calendar {
public:
    explicit Calendar(const Timing& timing)
        : ticks_per_second_(timing.ticks_per_second), zone_(timing.zone) {}

    // Whether `length` is a different number of ticks at different times.
    bool varies(const Duration& length) const {
        return length.months != 0 || (length.days != 0 && zone_);
    }
    // Its ticks, with days of 24 hours and months of 31 days.
    WideTicks nominal(const Duration& length) const;
    // How far `shifted` may step back when its time steps forward: the 30th of March is a month
    // after the end of February, and so is the 31st.
    WideTicks slack(const Duration& length) const {
        return varies(length) ? nominal({0, 2, 0}) : 0;
    }

    // Moves the clock on the wall by the months and days, and then lets the rest elapse.
    std::int64_t shifted(std::int64_t time, const Duration& length) const;

    WideTicks wall_of(std::int64_t time) const;
    // The earlier of two, and the moment of the change for a time that clocks skip.
    WideTicks instant_of(WideTicks wall) const;
    // The start of 1970 on a clock that keeps the zone's present standard time.
    WideTicks standard_midnight() const;
    // Months count from January 1970.
    WideTicks month_start(std::int64_t month) const;
    std::int64_t month_of(WideTicks wall) const;

private:
    std::int64_t ticks_per_second_;
    std::optional<Zone> zone_;
};

// The buckets of a window over time, by number.
class Grid {
public:
    Grid(const Window& window, const Timing& timing);

    std::int64_t start(std::int64_t bucket) const;
    // For an expanding window, only the times since the bucket before.
    Span at(std::int64_t bucket) const;
    std::int64_t first_ending_after(std::int64_t time) const;

private:
    std::int64_t boundary(std::int64_t bucket, const Duration& beyond) const;
    std::int64_t last_starting_by(std::int64_t time) const;

    Calendar calendar_;
    Duration step_;
    Duration width_;
    Duration offset_;
    bool on_wall_;     // boundaries are times on the wall, not a fixed number of ticks apart
    WideTicks origin_; // bucket 0, but for the offset's months
    WideTicks step_ticks_;
    // One key after another asks for the same buckets.
    struct Known {
        std::int64_t bucket = dawn;
        Span times;
    };
    mutable std::vector<Known> known_ = std::vector<Known>(1024);
};

} // namespace windrow::engine
