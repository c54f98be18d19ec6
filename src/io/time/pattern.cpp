// Reads times by --time-format, with the C library's strptime.
#include <ctime>

#include "src/core/failure.hpp"
#include "src/io/time/scanner.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view known_letters = "YymdejbBhaAHkIlMSfpzZFTDR%";
constexpr std::string_view clock_letters = "HkIlMSfpTR";

// The letter of the directive at the start of `format`, which it consumes; or 0 for plain text.
char take_directive(std::string_view& format) {
    const bool found = consume(format, "%-") || consume(format, "%");
    const char letter = found && !format.empty() ? format[0] : '\0';
    format.remove_prefix(std::min<std::size_t>(format.size(), 1));
    return letter;
}

// strptime has no fractions, and ignores the names of zones.
constexpr bool is_ours(char letter) { return letter == 'f' || letter == 'z' || letter == 'Z'; }

// Returns the end of what it has read, or null.
const char* parse(const std::string& text, const std::string& pattern, std::tm& parts) {
    parts = {};
    parts.tm_year = 70;
    parts.tm_mday = 1;
    parts.tm_hour = -1;
    return strptime(text.c_str(), pattern.c_str(), &parts);
}

// Moves those parts from `text` to `time`, and returns the pattern for the rest.
std::string cut_own_parts(std::string& text, std::string_view format, SpelledTime& time) {
    std::string pattern;
    while (!format.empty()) {
        const std::string_view before = format;
        const char letter = take_directive(format);
        pattern += before.substr(0, is_ours(letter) ? 0 : before.size() - format.size());
        // A fraction may follow the second, unless the format has its own plans for the point.
        const bool second = (letter == 'S' || letter == 'T') && !format.starts_with('.');
        std::tm parts{};
        if (const char* const end =
                is_ours(letter) || second ? parse(text, pattern, parts) : nullptr) {
            TimeScanner in(end);
            if (second ? in.sign('.') && !in.fraction(time.nanosecond)
                       : !(letter == 'f' ? in.fraction(time.nanosecond) : in.zone(time))) {
                return "%"; // which nothing matches
            }
            text.erase(end - text.data(), in.rest().data() - end);
        }
    }
    return pattern;
}

} // namespace

void check_time_format(std::string_view format) {
    std::string letters;
    for (std::string_view rest = format; contains(rest, "%"); rest.remove_prefix(1)) {
        rest.remove_prefix(rest.find('%') + 1);
        consume(rest, "-");
        if (rest.empty() || !contains(known_letters, rest.substr(0, 1))) {
            throw Failure(Cause::usage, "--time-format does not know '%{}'; it knows %{}{}",
                          shown(rest.substr(0, 1)), fmt::join(known_letters, " %"),
                          rest.starts_with('s') ? "; for seconds since 1970, say --time-unit s"
                                                : "");
        }
        if (rest[0] != '%' && contains(letters, rest.substr(0, 1))) {
            throw Failure(Cause::usage,
                          "--time-format has %{} twice; %m is the month, %M the minute", rest[0]);
        }
        letters += rest[0];
    }
    if (letters.empty()) {
        throw Failure(Cause::usage, "--time-format is written like '%d.%m.%Y %H:%M', not '{}'",
                      shown(format));
    }
    if (contains_any(letters, "Il") && !contains(letters, "p")) {
        throw Failure(Cause::usage, "--time-format has an hour from 1 to 12, so it needs %p");
    }
}

std::optional<SpelledTime> formatted_time(std::string_view cell, const std::string& format) {
    bool by_day = false;
    bool plain = true;
    for (std::size_t i = 1; i < format.size(); ++i) {
        by_day |= format[i - 1] == '%' && format[i] == 'j';
        plain &= format[i - 1] != '%' || !is_ours(format[i]);
    }
    SpelledTime time;
    thread_local std::string text;
    text = cell;
    std::tm parts{};
    const auto fits = [&](const std::string& pattern) {
        return parse(text, pattern, parts) == text.data() + text.size();
    };
    // strptime would also take 31 for a year.
    if (!((plain && fits(format)) || fits(cut_own_parts(text, format, time))) ||
        parts.tm_year < 100 - 1900) {
        return std::nullopt;
    }
    time.year = 1900 + parts.tm_year;
    time.month = 1 + parts.tm_mon;
    time.day = parts.tm_mday;
    if (by_day) {
        const cctz::civil_day date(time.year, 1, 1 + parts.tm_yday);
        time.month = date.year() == time.year ? date.month() : 0;
        time.day = date.day();
    }
    time.has_clock = parts.tm_hour >= 0 || parts.tm_min + parts.tm_sec + time.nanosecond > 0;
    time.second_of_day =
        3600 * std::max(parts.tm_hour, 0) + 60 * parts.tm_min + std::min(parts.tm_sec, 60);
    time.has_offset |= format.ends_with('Z');
    return time;
}

std::array<std::optional<std::string>, 2> split_time_format(const std::string& format) {
    std::size_t date = 0;
    for (std::string_view rest = format; !rest.empty();) {
        const std::string_view clock = rest;
        if (const char letter = take_directive(rest); contains(clock_letters, {&letter, 1})) {
            return {date > 0 ? std::optional(format.substr(0, date)) : std::nullopt,
                    std::string(clock)};
        } else if (letter != 0) {
            date = format.size() - rest.size();
        }
    }
    return {format, std::nullopt};
}

} // namespace windrow::io
