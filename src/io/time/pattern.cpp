// Reads times by --time-format, with the C library's strptime.
#include <ctime>

#include "src/io/time/scanner.hpp"
#include "src/runtime/failure.hpp"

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

// strptime has no fractions and ignores the names of zones, so those are cut out of the text.
std::optional<SpelledTime> formatted_time(std::string_view cell, std::string_view format) {
    SpelledTime time;
    std::string text(cell);
    std::string pattern;
    std::tm parts{};
    const auto parse = [&] {
        parts = {};
        parts.tm_year = 70;
        parts.tm_mday = 1;
        parts.tm_hour = -1;
        return strptime(text.c_str(), pattern.c_str(), &parts);
    };
    pattern = format;
    const bool plain = !contains(format, "%z") && !contains(format, "%Z") &&
                       !contains(format, "%f") && parse() == text.data() + text.size();
    pattern.resize(plain ? pattern.size() : 0);
    for (std::string_view rest = plain ? "" : format; !rest.empty();) {
        const std::string_view before = rest;
        const char letter = take_directive(rest);
        const bool ours = letter == 'f' || letter == 'z' || letter == 'Z';
        pattern += before.substr(0, ours ? 0 : before.size() - rest.size());
        // A fraction may follow the second, unless the format has its own plans for the point.
        const bool second = (letter == 'S' || letter == 'T') && !rest.starts_with('.');
        if (const char* const end = ours || (second && contains(text, ".")) ? parse() : nullptr) {
            TimeScanner in(end);
            if (!(second          ? !in.sign('.') || in.fraction(time.nanosecond)
                  : letter == 'f' ? in.fraction(time.nanosecond)
                                  : in.zone(time))) {
                return std::nullopt;
            }
            text.erase(end - text.data(), in.rest().data() - end);
        }
    }
    // It would also take 31 for a year.
    if ((!plain && parse() != text.data() + text.size()) || parts.tm_year < 100 - 1900) {
        return std::nullopt;
    }
    time.year = 1900 + parts.tm_year;
    time.month = 1 + parts.tm_mon;
    time.day = parts.tm_mday;
    if (contains(format, "%j")) {
        const cctz::civil_day date(time.year, 1, 1 + parts.tm_yday);
        time.month = date.year() == time.year ? date.month() : 0;
        time.day = date.day();
    }
    time.has_clock = parts.tm_hour >= 0 || parts.tm_min + parts.tm_sec + time.nanosecond > 0;
    time.second_of_day =
        3600 * std::max(parts.tm_hour, 0) + 60 * parts.tm_min + std::min(parts.tm_sec, 60);
    time.has_offset |= pattern.ends_with('Z');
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
