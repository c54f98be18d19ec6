#include "src/io/time/spelling.hpp"

#include <chrono>
#include <utility>

#include "src/io/time/scanner.hpp"
#include "src/runtime/zone.hpp"

namespace windrow::io {
namespace {

// 8:00, 08:00:00.5, 08.00.00, 080000, 8 PM.
bool read_clock(TimeScanner& in, SpelledTime& time) {
    int hour = 0;
    int minute = 0;
    int second = 0;
    bool has_seconds = false;
    const std::size_t digits = in.digits_ahead();
    if (digits == 3 || digits == 5 || !in.number(1, 2, hour)) {
        return false;
    }
    if (const char sign = in.front(); digits > 2) {
        has_seconds = in.number(2, 2, minute) && in.number(2, 2, second);
    } else if (in.any_sign(":.")) {
        const bool has_minutes = in.number(1, 2, minute);
        has_seconds = in.sign(sign);
        if (!has_minutes || (has_seconds && !in.number(1, 2, second))) {
            return false;
        }
    }
    if (has_seconds && in.any_sign(".,") && !in.fraction(time.nanosecond)) {
        return false;
    }
    in.spaces();
    return set_clock(time, hour, minute, second, in.half_of_day());
}

// Also takes what only repeats an offset: +0200 CEST, +0200 (CEST), +02:00[Europe/Berlin].
void read_zone(TimeScanner& in, SpelledTime& time) {
    in.spaces();
    if (!in.zone(time)) {
        return;
    }
    in.spaces();
    const std::string_view rest = in.rest();
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    if ((rest.size() > 2 && std::all_of(rest.begin(), rest.end(), is_capital)) ||
        (rest.starts_with('(') && rest.ends_with(')')) ||
        (rest.starts_with('[') && rest.ends_with(']'))) {
        in = TimeScanner({});
    }
}

bool read_year(TimeScanner& in, SpelledTime& time) {
    time.short_year = in.digits_ahead() == 2;
    return time.short_year ? in.short_year(time.year)
                           : in.digits_ahead() == 4 && in.number(4, 4, time.year);
}

bool read_day(TimeScanner& in, SpelledTime& time) {
    const bool found = in.digits_ahead() <= 2 && in.number(1, 2, time.day);
    in.word("st|nd|rd|th");
    return found;
}

void skip_punctuation(TimeScanner& in) {
    in.sign('.');
    in.any_sign("-/,");
    in.spaces();
}

// 2031-05-14, 2031/5/14, 2031-May-14, 2031-05.
bool read_year_first(TimeScanner& in, SpelledTime& time) {
    in.number(4, 4, time.year);
    const char sign = in.front();
    if (!in.any_sign("-/. ") ||
        !(in.month_name(time.month) || (sign != ' ' && in.number(1, 2, time.month)))) {
        return false;
    }
    return in.done() ? sign != '.' : in.sign(sign) && read_day(in, time);
}

// May 14, 2031; May 2031; May 14 08:00:00 UTC 2031.
bool read_after_month_name(TimeScanner& in, SpelledTime& time) {
    skip_punctuation(in);
    if (in.digits_ahead() == 4) {
        return read_year(in, time) && in.done();
    }
    if (!read_day(in, time)) {
        return false;
    }
    skip_punctuation(in);
    if (in.rest().substr(in.digits_ahead()).starts_with(':')) {
        if (!read_clock(in, time)) {
            return false;
        }
        read_zone(in, time);
        return read_year(in, time) && in.done();
    }
    return read_year(in, time);
}

// 14 May 2031, 14-May-31, 14/05/2031, 5/14/31, 05/2031.
bool read_year_last(TimeScanner& in, SpelledTime& time) {
    if (!read_day(in, time)) {
        return false;
    }
    const char sign = in.front();
    TimeScanner named = in;
    skip_punctuation(named);
    if (named.month_name(time.month)) {
        in = named;
        skip_punctuation(in);
        return read_year(in, time);
    }
    if (!in.any_sign("/-.")) {
        return false;
    }
    time.month = std::exchange(time.day, 1);
    time.dotted = sign == '.';
    if (in.digits_ahead() == 4) {
        return !time.dotted && read_year(in, time) && in.done();
    }
    time.either_order = true;
    return in.number(1, 2, time.day) && in.sign(sign) && read_year(in, time);
}

bool read_date(TimeScanner& in, SpelledTime& time) {
    if (in.weekday_name()) {
        skip_punctuation(in);
    }
    switch (in.digits_ahead()) {
    case 0:
        return in.month_name(time.month) && read_after_month_name(in, time);
    case 4:
        return read_year_first(in, time);
    case 8:
    case 12:
    case 14: // other years are more likely counts that need a unit
        return in.number(4, 4, time.year) && in.number(2, 2, time.month) &&
               in.number(2, 2, time.day) && time.year >= 1700 && time.year < 2200;
    default:
        return read_year_last(in, time);
    }
}

std::optional<SpelledTime> read_any(std::string_view cell) {
    if (cell.starts_with('[') && cell.ends_with(']')) {
        cell = cell.substr(1, cell.size() - 2);
    }
    SpelledTime time;
    TimeScanner in(cell);
    if (!read_date(in, time)) {
        return std::nullopt;
    }
    if (!in.done() && !(in.rest() == "Z" && in.zone(time))) {
        in.any_sign("Tt:_,-");
        in.spaces();
        if (in.word("at")) {
            in.spaces();
        }
        if (!read_clock(in, time)) {
            return std::nullopt;
        }
        // RFC 2822 says which CST it means.
        if (in.rest() == "CST" && cell.size() > 3 && cell[3] == ',') {
            in = TimeScanner("-0600");
        }
        read_zone(in, time);
    }
    return in.done() ? std::optional(time) : std::nullopt;
}

} // namespace

std::optional<std::int64_t> SpelledTime::seconds(bool day_first) const {
    const bool swapped = either_order && day_first;
    const std::chrono::year_month_day date{std::chrono::year(year),
                                           std::chrono::month(swapped ? day : month),
                                           std::chrono::day(swapped ? month : day)};
    if (!date.ok()) {
        return std::nullopt;
    }
    const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    return days * seconds_per_day + second_of_day - offset;
}

std::optional<SpelledTime> spelled_time(std::string_view cell) {
    std::optional<SpelledTime> time(std::in_place);
    if (!read_iso_date(cell, *time) || !read_iso_clock(cell.substr(iso_date_length), *time)) {
        time = read_any(cell);
    }
    return time;
}

bool is_clock(std::string_view cell) {
    SpelledTime time;
    TimeScanner in(cell);
    return contains(cell, ":") && read_clock(in, time) && in.done();
}

void DateOrderEvidence::see(std::string_view cell) {
    const std::optional<SpelledTime> time = spelled_time(cell);
    if (!time || !time->either_order) {
        return;
    }
    const bool as_day = time->seconds(true).has_value();
    if (!day_first_ && as_day != time->seconds(false).has_value()) {
        day_first_ = as_day;
    }
    const int last = time->year % 100;
    year_last_ |= !time->short_year || time->dotted || time->day > 12 || last == 0 || last > 31;
    if (previous_) {
        first_changes_ += time->month != previous_->month ? 1 : 0;
        last_changes_ += time->year != previous_->year ? 1 : 0;
    }
    previous_ = time;
}

std::optional<bool> DateOrderEvidence::day_first() const {
    return year_first() ? std::nullopt : day_first_;
}

} // namespace windrow::io
