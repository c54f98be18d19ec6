// How people write dates and times.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
    // As in 01/02/2031: `month` holds the first number and `day` the second, but either may be the
    // day.
    bool either_order = false;
    bool dotted = false;
    bool short_year = false;

    // Since 1970, less the offset. Null if there is no such date.
    std::optional<std::int64_t> seconds(bool day_first) const;
};

// Any of the usual spellings, with English names.
std::optional<SpelledTime> spelled_time(std::string_view cell);

// True for a time of day without a date.
bool is_clock(std::string_view cell);

// Throws a usage Failure for a format that spelled_time does not know.
void check_time_format(std::string_view format);

// By a format in the manner of strptime.
std::optional<SpelledTime> spelled_time(std::string_view cell, std::string_view format);

// What the cells of a column say about the order of day and month.
class DateOrderEvidence {
public:
    void see(std::string_view cell);

    // By the first date that allows only one order. Null too if the year may come first.
    std::optional<bool> day_first() const;
    // No country writes 01.02.2031 for 2 January.
    bool suggests_day_first() const { return previous_ && previous_->dotted && !year_first(); }

private:
    // 24/01/15 and 24/01/16 are more likely a day apart than a year.
    bool year_first() const { return !year_last_ && last_changes_ > first_changes_; }

    std::optional<bool> day_first_;
    std::optional<SpelledTime> previous_;
    bool year_last_ = false;
    std::int64_t first_changes_ = 0;
    std::int64_t last_changes_ = 0;
};

} // namespace windrow::io
