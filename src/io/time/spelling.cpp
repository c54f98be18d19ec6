#include "src/io/time/spelling.hpp"

#include <chrono>

#include "src/io/time/scanner.hpp"

namespace windrow::io {
namespace {

// Also takes what only repeats an offset: +0200 CEST, +0200 (CEST), +02:00[Europe/Berlin].
void read_zone(TimeScanner& in, SpelledTime& time) {
    in.spaces();
    if (in.done() || !in.zone(time)) {
        return;
    }
    in.spaces();
    const std::string_view rest = in.rest();
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    if ((rest.size() > 2 && std::ranges::all_of(rest, is_capital)) ||
        (rest.starts_with('(') && rest.ends_with(')')) ||
        (rest.starts_with('[') && rest.ends_with(']'))) {
        in = TimeScanner({});
    }
}

// 8:00, 08:00:00.5, 08.00.00, 080000, 8 PM. ISO 8601 has fractions of the hour and of the minute
// too, so 08.5 is never 08:05. After a T, where 08.30 could be either, it takes `iso` to read it.
// A zone may follow.
bool read_clock(TimeScanner& in, SpelledTime& time, bool after_t = false, bool iso = false) {
    std::array<int, 3> parts{};
    const std::size_t digits = in.digits_ahead();
    if (digits == 3 || digits == 5 || !in.number(1, 2, parts[0])) {
        return false;
    }
    const std::string_view rest = in.rest();
    const bool pair = rest.starts_with('.') && TimeScanner(rest.substr(1)).digits_ahead() == 2;
    const bool seconds = pair && rest.substr(3).starts_with('.');
    const char sign = pair && !iso && (seconds || !after_t) ? '.' : ':';
    std::size_t count = 1;
    for (; count < parts.size() && (digits > 2 ? is_digit(in.front()) : in.sign(sign)); ++count) {
        if (!in.number(digits > 2 ? 2 : 1, 2, parts.at(count))) {
            return false;
        }
    }
    const bool has_fraction = (count == 3 || after_t) && in.any_sign(".,");
    if (has_fraction && ((count == 1 && pair && !iso) || !in.fraction(time.nanosecond))) {
        return false;
    }
    const std::int64_t fraction =
        std::int64_t{time.nanosecond} * std::array{0, 3600, 60, 1}.at(count);
    in.spaces();
    const bool valid = set_clock(time, parts[0], parts[1], parts[2], in.half_of_day());
    time.second_of_day += static_cast<int>(fraction / nanoseconds_per_second);
    time.nanosecond = static_cast<int>(fraction % nanoseconds_per_second);
    read_zone(in, time);
    return valid;
}

// Y is a year of four digits, y one of two or four, m a month, b its name, d a day, and c a time of
// day. u is the first of two numbers whose order is open. s is one of - / . and the same each time,
// _ is any punctuation, and $ is the end.
constexpr std::array<std::string_view, 13> date_shapes{
    "Ysmsd", "usdsy",   "Ysbsd", "Y b d", "Y-m$", "Y/m$", "Y_b$",
    "b_Y$",  "b_d_cy$", "b_d_y", "d_b_y", "m/Y$", "m-Y$"};

bool read_part(char part, TimeScanner& in, SpelledTime& time, char& sign) {
    const std::size_t digits = in.digits_ahead();
    switch (part) {
    case 'Y':
    case 'y':
        time.short_year = part == 'y' && digits == 2;
        in.number(2, 4, time.year);
        time.year = time.short_year ? full_year(time.year) : time.year;
        return time.short_year || digits == 4;
    case 'u':
        time.unordered = true;
        time.short_start = digits == 1;
        [[fallthrough]];
    case 'm':
        return in.number(1, 2, time.month);
    case 'b':
        return in.month_name(time.month);
    case 'd':
        in.number(1, 2, time.day);
        in.word("st|nd|rd|th");
        return digits == 1 || digits == 2;
    case 'c':
        return in.rest().substr(digits).starts_with(':') && read_clock(in, time);
    case 's':
        sign = sign != 0 ? sign : in.front();
        time.dotted = time.unordered && sign == '.';
        return in.front() == sign && in.any_sign("-/.");
    case '_':
        return in.punctuation();
    default:
        return part == '$' ? in.done() : in.sign(part);
    }
}

bool read_date(TimeScanner& in, SpelledTime& time) {
    if (in.weekday_name()) {
        in.punctuation();
    }
    if (const std::size_t digits = in.digits_ahead(); digits == 8 || digits == 12 || digits == 14) {
        // Other years are more likely counts that need a unit.
        return in.number(4, 4, time.year) && in.number(2, 2, time.month) &&
               in.number(2, 2, time.day) && time.year >= 1700 && time.year < 2200;
    }
    return std::ranges::any_of(date_shapes, [&, start = in](std::string_view shape) {
        in = start;
        time = {};
        char sign = 0;
        return std::ranges::all_of(shape,
                                   [&](char part) { return read_part(part, in, time, sign); });
    });
}

std::optional<SpelledTime> read_any(std::string_view cell, bool iso) {
    if (cell.starts_with('[') && cell.ends_with(']')) {
        cell = cell.substr(1, cell.size() - 2);
    }
    SpelledTime time;
    TimeScanner in(cell);
    if (!read_date(in, time)) {
        return std::nullopt;
    }
    if (!in.done() && !(in.rest() == "Z" && in.zone(time))) {
        const bool after_t = lower(in.front()) == 't';
        in.any_sign("Tt:_,-");
        in.spaces();
        if (in.word("at")) {
            in.spaces();
        }
        if (!read_clock(in, time, after_t || iso, iso)) {
            return std::nullopt;
        }
    }
    // RFC 2822 says which CST it means.
    if (in.rest() == "CST" && time.has_clock && cell[3] == ',') {
        in = TimeScanner("-0600");
        read_zone(in, time);
    }
    return in.done() ? std::optional(time) : std::nullopt;
}

bool looks_like_iso(std::string_view cell) {
    return TimeScanner(cell).digits_ahead() >= 4 && cell.size() >= 7 &&
           !contains("/. ", cell.substr(4, 1)) &&
           cell.substr(0, cell.find('/')).find_first_not_of("0123456789-+:.,TZ ") == cell.npos;
}

} // namespace

std::optional<std::int64_t> SpelledTime::seconds(DateOrder order) const {
    std::array ymd{year, month, day};
    if (unordered && order == DateOrder::day_first) {
        ymd = {year, day, month};
    } else if (unordered && order == DateOrder::year_first) {
        ymd = {full_year(month), short_year && !short_start ? day : 0, year % 100};
    }
    const auto date = std::chrono::year(ymd[0]) / ymd[1] / ymd[2];
    if (!date.ok()) {
        return std::nullopt;
    }
    const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    return days * seconds_per_day + second_of_day - offset;
}

std::optional<SpelledTime> spelled_time(std::string_view cell, bool iso) {
    std::optional<SpelledTime> time(std::in_place);
    if (read_iso_date(cell, *time) && read_iso_clock(cell.substr(iso_date_length), *time)) {
        return time;
    }
    time = iso && !looks_like_iso(cell) ? std::nullopt : read_any(cell, iso);
    // An interval goes on with its end, which may lack the date, or with its length.
    if (const std::size_t slash = cell.find('/');
        !time && slash != cell.npos && looks_like_iso(cell)) {
        const std::string_view end = cell.substr(slash + 1);
        if (end.starts_with('P') || read_any(end, iso) || spelled_clock(end)) {
            time = read_any(cell.substr(0, slash), iso);
        }
        if (time) {
            time->interval = true;
        }
    }
    return time;
}

std::optional<SpelledTime> spelled_clock(std::string_view cell) {
    SpelledTime time;
    TimeScanner in(cell);
    return read_clock(in, time) && in.done() ? std::optional(time) : std::nullopt;
}

} // namespace windrow::io
