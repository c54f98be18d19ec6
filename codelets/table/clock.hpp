// Arithmetic on the ticks of a time column, for cores and GPUs. Results saturate at `min_time` and
// `max_time`.
#pragma once

#include "codelets/ops/ranges.hpp"

// For functions and lambdas that cores and GPUs both call, and that need not be inlined.
#ifdef __CUDACC__
#define WINDROW_SHARED __host__ __device__
#else
#define WINDROW_SHARED
#endif

namespace windrow::ops {

// Before and after every row's time.
constexpr std::int64_t min_time = INT64_MIN;
constexpr std::int64_t max_time = INT64_MAX;

using WideTicks = __int128;

WINDROW_INLINE constexpr std::int64_t saturated(WideTicks ticks) {
    return ticks < min_time   ? min_time
           : ticks > max_time ? max_time
                              : static_cast<std::int64_t>(ticks);
}

// Rounds down, for b > 0.
WINDROW_SHARED inline std::int64_t quotient(WideTicks a, WideTicks b) {
    if (a == saturated(a) && b == saturated(b)) { // several times as fast
        return saturated(a) / saturated(b) - (saturated(a) % saturated(b) < 0 ? 1 : 0);
    }
    return saturated(a / b - (a % b < 0 ? 1 : 0));
}

// The first of `rows` for which `at(row)` is at least `least`, or their end. `at` must not step
// back. Most answers are near `row`, so this doubles its step before it halves it.
template <class At>
WINDROW_INLINE std::int64_t first_near(const At& at, std::int64_t least, std::int64_t row,
                                       Span rows) {
    Span among{row, row};
    for (std::int64_t step = 1; among.hi < rows.hi && at(among.hi) < least; step *= 2) {
        among = {among.hi + 1, lesser(among.hi + step, rows.hi)};
    }
    for (std::int64_t step = 1; among.hi <= row && among.lo > rows.lo && at(among.lo - 1) >= least;
         step *= 2) {
        among = {greater(among.lo - step, rows.lo), among.lo - 1};
    }
    while (!among.empty()) {
        const std::int64_t middle = among.lo + among.size() / 2;
        among = at(middle) < least ? Span{middle + 1, among.hi} : Span{among.lo, middle};
    }
    return among.lo;
}

// Moves the clock on the wall by the months and days, and then lets the ticks elapse.
struct Shift {
    std::int64_t months = 0;
    std::int64_t days = 0;
    WideTicks ticks = 0;

    WINDROW_INLINE bool varies() const { return months != 0 || days != 0; }
};

// A `Zone` has `offset_at` and `instants_of`, as src/core/zone.hpp describes them.
template <class Zone> struct Clock {
    std::int64_t ticks_per_second = 1;
    bool zoned = false;
    Zone zone = {};

    WINDROW_INLINE WideTicks day() const { return WideTicks{86'400} * ticks_per_second; }

    WINDROW_SHARED WideTicks wall_of(std::int64_t time) const {
        const std::int64_t offset = zoned ? zone.offset_at(quotient(time, ticks_per_second)) : 0;
        return WideTicks{time} + WideTicks{offset} * ticks_per_second;
    }

    // The earlier of two, and the moment of the change for a time that clocks skip.
    WINDROW_SHARED WideTicks instant_of(WideTicks wall) const {
        if (!zoned) {
            return wall;
        }
        const std::int64_t seconds = quotient(wall, ticks_per_second);
        const auto found = zone.instants_of(seconds);
        const WideTicks fraction = found.skipped ? 0 : wall - WideTicks{seconds} * ticks_per_second;
        return WideTicks{found.earlier} * ticks_per_second + fraction;
    }

    // Months count from January 1970. Years that begin in March have their leap day last.
    WINDROW_SHARED WideTicks month_start(std::int64_t month) const {
        const std::int64_t since_march = month + 1970 * 12 - 2;
        const std::int64_t years = quotient(since_march, 12);
        const std::int64_t leap_days =
            quotient(years, 4) - quotient(years, 100) + quotient(years, 400);
        const std::int64_t in_year = (153 * (since_march - 12 * years) + 2) / 5;
        constexpr std::int64_t to_1970 = 719'468;
        return (WideTicks{365} * years + leap_days + in_year - to_1970) * day();
    }

    // A month starts within a few days of where months of average length would.
    WINDROW_SHARED std::int64_t month_of(WideTicks wall) const {
        const std::int64_t later = quotient((WideTicks{quotient(wall, day())} + 5) * 4800, 146'097);
        return month_start(later) <= wall ? later : later - 1;
    }

    // From a time on the wall, which may be one that clocks skip.
    WINDROW_SHARED WideTicks shifted_from_wall(WideTicks wall, const Shift& by) const {
        if (by.months != 0) {
            const std::int64_t month = month_of(wall);
            const WideTicks into = wall - month_start(month);
            const WideTicks last_day = month_start(month + by.months + 1) - day();
            wall = month_start(month + by.months) + into;
            wall = wall >= last_day ? last_day + into % day() : wall;
        }
        return instant_of(wall + by.days * day()) + by.ticks;
    }

    WINDROW_INLINE std::int64_t shifted(std::int64_t time, const Shift& by) const {
        return by.varies() ? shifted_on_wall(time, by) : saturated(time + by.ticks);
    }

private:
    [[gnu::noinline]] WINDROW_SHARED std::int64_t shifted_on_wall(std::int64_t time,
                                                                  const Shift& by) const {
        return time == min_time || time == max_time
                   ? time
                   : saturated(shifted_from_wall(wall_of(time), by));
    }
};

// How far a rolling window over time reaches from its row.
struct RollingEnds {
    Shift back;
    Shift ahead;
    bool back_closed = false;
    bool ahead_closed = false;

    WINDROW_INLINE bool varies() const { return back.varies() || ahead.varies(); }

    template <class Zone>
    WINDROW_INLINE Span around(const Clock<Zone>& clock, std::int64_t time) const {
        return {saturated(WideTicks{clock.shifted(time, back)} + (back_closed ? 0 : 1)),
                saturated(WideTicks{clock.shifted(time, ahead)} + (ahead_closed ? 1 : 0))};
    }
};

// A rolling window at a time that need not be any row's. One that counts rows is that of the last
// row up to the time, or if it `leads`, of the first row from the time on.
struct WindowAt {
    bool over_time;
    RollingEnds ends;
    RowRanges of_rows;
    bool leads;

    // `first_from(time, row)` is the first row from a time on, for which `row` is a guess. So is
    // `near` for the result, which is not cut at the series' end.
    template <class Zone, class Search>
    WINDROW_INLINE Span range(const Clock<Zone>& clock, std::int64_t time, const Search& first_from,
                              Span near) const {
        if (over_time) {
            const Span times = ends.around(clock, time);
            return {first_from(times.lo, near.lo), first_from(times.hi, near.hi)};
        }
        const std::int64_t before = leads ? 0 : 1;
        return of_rows.at(first_from(time + before, near.hi - of_rows.start(of_rows.width)) -
                          before);
    }
};

} // namespace windrow::ops
