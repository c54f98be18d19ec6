// How people write dates and times.
#pragma once

#include "src/io/notation.hpp"

namespace windrow::io {

// The parts of a time as they were written. They need not make a valid date.
struct SpelledTime {
    int year = 1970;
    int month = 1;
    int day = 1;
    int second_of_day = 0;
    int nanosecond = 0;
    int offset = 0; // seconds east of UTC
    bool has_offset = false;
    bool has_clock = false;
    bool interval = false; // which starts at this time
    // As in 01/02/31: `month`, `day` and `year` hold the numbers as they come.
    bool unordered = false;
    bool dotted = false;
    bool short_year = false;
    bool short_start = false; // the first number has one digit, so it is no year

    // Since 1970, less the offset. Null if there is no such date.
    std::optional<std::int64_t> seconds(DateOrder order) const;
};

// Any of the usual spellings, with English names; or with `iso`, those of ISO 8601 alone.
std::optional<SpelledTime> spelled_time(std::string_view cell, bool iso = false);

// A time of day without a date, on 1 January 1970.
std::optional<SpelledTime> spelled_clock(std::string_view cell);

// Throws a usage Failure for a format that formatted_time does not know.
void check_time_format(std::string_view format);

// By a format in the manner of strptime.
std::optional<SpelledTime> formatted_time(std::string_view cell, const std::string& format);

// The parts of a format that are for the date and for the time of day. Either may be null.
std::array<std::optional<std::string>, 2> split_time_format(const std::string& format);

inline std::optional<SpelledTime> time_in(std::string_view cell, const Request& column,
                                          const TextOptions& options) {
    const std::optional<std::string>& format = column.notation.time_format;
    return format                       ? formatted_time(cell, *format)
           : column.role == Role::clock ? spelled_clock(cell)
                                        : spelled_time(cell, options.strict);
}

} // namespace windrow::io
