// Lengths of time, as people write them.
#pragma once

#include <cstdint>
#include <string_view>

namespace windrow::engine {

// Months and days follow the calendar, and the rest is elapsed time. All have one sign.
struct Duration {
    std::int64_t months = 0;
    std::int64_t days = 0;
    std::int64_t nanoseconds = 0;
    bool weekly = false; // written in weeks alone
    int endless = 0;     // 1 or -1 for one without end, whose other members are 0

    bool positive() const { return months > 0 || days > 0 || nanoseconds > 0 || endless > 0; }
    bool zero() const { return months == 0 && days == 0 && nanoseconds == 0 && endless == 0; }
    bool operator==(const Duration&) const = default;
    Duration operator-() const { return {-months, -days, -nanoseconds, weekly, -endless}; }
    // The fewest ticks per second, out of 1, 10^3, 10^6 and 10^9, that measure it exactly.
    std::int64_t resolution() const;
};

// The ticks per second of s, ms, us or ns. Throws a usage Failure that names `what`.
std::int64_t parse_time_unit(std::string_view what, std::string_view text);

// 500ms, 1.5h, 1h30min, -2d, or 0. Throws a usage Failure that names `what`.
Duration parse_duration(std::string_view what, std::string_view text);

} // namespace windrow::engine
