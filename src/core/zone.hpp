// Time zones, from the system's database. Times are whole seconds since 1970: an instant counts
// them in UTC, and a wall time as a clock in the zone shows them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cctz/time_zone.h>

#include "codelets/ops/basics.hpp"

namespace windrow {

constexpr std::int64_t seconds_per_day = 86400;
constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;
// After 400 years the calendar repeats, with its days of the week.
constexpr std::int64_t seconds_per_cycle = 146'097 * seconds_per_day;

// For b > 0. Times before 1970 are negative, and must round down too.
constexpr std::int64_t divide_down(std::int64_t a, std::int64_t b) {
    return a / b - (a % b < 0 ? 1 : 0);
}

// Remembers the offset that it found last, so give each thread a copy.
class Zone {
public:
    // UTC.
    Zone() = default;
    // An IANA name, or an offset such as +05:30. Throws a usage Failure.
    explicit Zone(const std::string& name);

    const std::string& name() const { return name_; }

    // Seconds east of UTC.
    std::int64_t offset_at(std::int64_t instant) const {
        if (!steady_.holds(instant)) {
            look_around(instant);
        }
        return offset_;
    }

    // When clocks show a wall time. Both are the moment of the change for one that they skip.
    struct Instants {
        std::int64_t earlier;
        std::int64_t later;
        bool skipped;
    };
    Instants instants_of(std::int64_t wall) const;

    // The database lists no change beyond the year 2200. From then on it has only yearly rules, so
    // that every cycle is like the one before.
    static constexpr std::int64_t repeats_from = 84'006 * seconds_per_day;
    // The first moment after `instant` at which the offset may change.
    std::optional<std::int64_t> change_after(std::int64_t instant) const;

private:
    void look_around(std::int64_t instant) const;

    std::string name_ = "UTC";
    cctz::time_zone zone_ = cctz::utc_time_zone();
    mutable ops::Span steady_; // instants that all have `offset_`
    mutable std::int64_t offset_ = 0;
};

} // namespace windrow
