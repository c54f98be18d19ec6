// Reads times by --time-format. The C library's strptime has no fractions, and ignores zone names.
#include <chrono>

#include "src/io/time/scanner.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::io {
namespace {

constexpr std::string_view known_letters = "YymdejbBhaAHkIlMSfpzZFTDR%";

class PatternReader {
public:
    explicit PatternReader(std::string_view cell) : in_(cell) {}

    bool read(std::string_view format) {
        while (!format.empty()) {
            const bool directive = consume(format, "%");
            if (directive) {
                consume(format, "-"); // "without padding", which is always allowed
            }
            const char c = format.front();
            format.remove_prefix(1);
            if (directive) {
                if (!read_part(c, format)) {
                    return false;
                }
            } else if (c == ' ') {
                in_.spaces();
            } else if (!in_.sign(c)) {
                return false;
            } else if (c == 'Z' && format.empty()) {
                time_.has_offset = true;
            }
        }
        return true;
    }

    std::optional<SpelledTime> finish() {
        if (day_of_year_) {
            using namespace std::chrono;
            const year_month_day date(sys_days(year(time_.year) / 1 / 0) + days(*day_of_year_));
            if (date.year() != year(time_.year)) {
                return std::nullopt;
            }
            time_.month = static_cast<int>(static_cast<unsigned>(date.month()));
            time_.day = static_cast<int>(static_cast<unsigned>(date.day()));
        }
        const bool has_clock = time_.has_clock;
        if (!in_.done() || !set_clock(time_, hour_, minute_, second_, half_of_day_)) {
            return std::nullopt;
        }
        time_.has_clock = has_clock;
        return time_;
    }

private:
    bool read_part(char letter, std::string_view following) {
        time_.has_clock |= contains("HkIlMSf", {&letter, 1});
        if (letter == 'e' || letter == 'k' || letter == 'l') {
            in_.spaces();
        }
        switch (letter) {
        case 'Y':
            return in_.number(4, 4, time_.year);
        case 'y':
            return in_.short_year(time_.year);
        case 'm':
            return in_.number(1, 2, time_.month);
        case 'd':
        case 'e':
            return in_.number(1, 2, time_.day);
        case 'j':
            return in_.number(1, 3, day_of_year_.emplace());
        case 'b':
        case 'B':
        case 'h':
            return in_.month_name(time_.month);
        case 'a':
        case 'A':
            return in_.weekday_name();
        case 'H':
        case 'k':
        case 'I':
        case 'l':
            return in_.number(1, 2, hour_);
        case 'M':
            return in_.number(1, 2, minute_);
        case 'S':
            return read_second(following);
        case 'f':
            return in_.fraction(time_.nanosecond);
        case 'p':
            return (half_of_day_ = in_.half_of_day()).has_value();
        case 'z':
        case 'Z':
            return in_.zone(time_);
        case 'F':
            return read("%Y-%m-%d");
        case 'T':
            return read("%H:%M:") && read_second(following);
        case 'D':
            return read("%m/%d/%y");
        case 'R':
            return read("%H:%M");
        default:
            return in_.sign('%');
        }
    }

    // A fraction may follow, unless the format has its own plans for the point.
    bool read_second(std::string_view following) {
        return in_.number(1, 2, second_) &&
               (following.starts_with('.') || !in_.sign('.') || in_.fraction(time_.nanosecond));
    }

    TimeScanner in_;
    SpelledTime time_;
    int hour_ = 0;
    int minute_ = 0;
    int second_ = 0;
    std::optional<int> half_of_day_;
    std::optional<int> day_of_year_;
};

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

std::optional<SpelledTime> spelled_time(std::string_view cell, std::string_view format) {
    PatternReader reader(cell);
    return reader.read(format) ? reader.finish() : std::nullopt;
}

} // namespace windrow::io
