// Reads the parts of a time from the front of a text. A part that is not there consumes nothing.
#pragma once

#include <array>
#include <cstring>

#include "src/io/strings.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {

// 69 is 1969 and 68 is 2068, as in POSIX.
constexpr int full_year(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }

class TimeScanner {
public:
    explicit TimeScanner(std::string_view text) : rest_(text) {}

    std::string_view rest() const { return rest_; }
    bool done() const { return rest_.empty(); }
    char front() const { return done() ? '\0' : rest_[0]; }

    bool sign(char c) {
        const bool found = !done() && rest_[0] == c;
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }
    bool any_sign(std::string_view signs) {
        return !done() && std::ranges::count(signs, rest_[0]) > 0 && sign(rest_[0]);
    }

    // Recent systems put a narrow no-break space before AM and PM.
    void spaces() {
        while (sign(' ') || consume(rest_, "\u202f") || consume(rest_, "\u00a0")) {
        }
    }

    bool punctuation() {
        sign('.');
        any_sign("-/,");
        spaces();
        return true;
    }

    std::size_t digits_ahead() const {
        return std::find_if_not(rest_.begin(), rest_.end(), is_digit) - rest_.begin();
    }

    bool number(std::size_t least_digits, std::size_t most_digits, int& value) {
        std::size_t count = 0;
        for (value = 0; count < most_digits && count < rest_.size() && is_digit(rest_[count]);
             ++count) {
            value = 10 * value + (rest_[count] - '0');
        }
        rest_.remove_prefix(count < least_digits ? 0 : count);
        return count >= least_digits;
    }

    // The digits after a decimal mark. Those beyond the ninth are dropped.
    bool fraction(int& nanosecond) {
        static constexpr std::array scale{0,      100'000'000, 10'000'000, 1'000'000, 100'000,
                                          10'000, 1000,        100,        10,        1};
        const std::size_t had = rest_.size();
        if (!number(1, 9, nanosecond)) {
            return false;
        }
        nanosecond *= scale[had - rest_.size()];
        rest_.remove_prefix(digits_ahead());
        return true;
    }

    // One of `words`, which are separated by '|'.
    bool word(std::string_view words) {
        return is_letter(front()) && is_among(letters(), words) && consume(rest_, letters());
    }

    bool month_name(int& month) {
        return name(
            "january|february|march|april|may|june|july|august|september|october|november|december",
            month);
    }
    bool weekday_name() {
        int day = 0;
        return name("monday|tuesday|wednesday|thursday|friday|saturday|sunday", day);
    }

    // AM or PM, as the hours to add to an hour from 0 to 11.
    std::optional<int> half_of_day() {
        if (word("am") || consume(rest_, "a.m.")) {
            return 0;
        }
        return word("pm") || consume(rest_, "p.m.") ? std::optional(12) : std::nullopt;
    }

    bool numeric_offset(int& offset) {
        TimeScanner ahead = *this;
        const bool west = ahead.sign('-') || consume(ahead.rest_, "−");
        int hours = 0;
        int minutes = 0;
        int seconds = 0; // of local mean time, which alone lay beyond -12 and +14
        if (!(west || ahead.sign('+')) ||
            !ahead.number(1, ahead.digits_ahead() == 3 ? 1 : 2, hours) ||
            ((ahead.sign(':') || is_digit(ahead.front())) && !ahead.number(2, 2, minutes)) ||
            (ahead.sign(':') && !ahead.number(2, 2, seconds)) || minutes > 59 || seconds > 59 ||
            hours > (seconds > 0 ? 15
                     : west      ? 12
                                 : 14)) {
            return false;
        }
        offset = (west ? -1 : 1) * (3600 * hours + 60 * minutes + seconds);
        *this = ahead;
        return true;
    }

    // Z, +02, +0200, +02:00, UTC, GMT+2, or an abbreviation that has only one meaning.
    bool zone(SpelledTime& time) {
        const bool universal = word("z|utc|gmt|ut");
        const bool found = numeric_offset(time.offset) || universal || abbreviation(time.offset);
        time.has_offset |= found;
        return found;
    }

private:
    std::string_view letters() const {
        return {rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_letter)};
    }

    // Gives its place among the `names`, from 1. Three letters are enough.
    bool name(std::string_view names, int& place) {
        const std::string_view found = letters();
        for (int i = 1; found.size() >= 3 && !names.empty(); ++i) {
            if (equal_ignoring_case(found, names.substr(0, found.size()))) {
                place = i;
                return consume(rest_, found);
            }
            names.remove_prefix(std::min(names.find('|'), names.size() - 1) + 1);
        }
        return false;
    }

    // By the hour, from UTC-8 on. CST, IST and BST each stand for several zones.
    bool abbreviation(int& offset) {
        constexpr std::array names{"pst", "pdt|mst", "mdt", "est|cdt",  "edt",      "",
                                   "",    "",        "wet", "cet|west", "cest|eet", "eest",
                                   "",    "",        "",    "",         "",         "jst"};
        const auto* const found =
            std::ranges::find_if(names, [&](auto some) { return word(some); });
        offset = found != names.end() ? 3600 * static_cast<int>(found - names.begin() - 8) : offset;
        return found != names.end();
    }

    std::string_view rest_;
};

// Sets the time of day, unless there is no such time. 24:00 and a leap second run over.
inline bool set_clock(SpelledTime& time, int hour, int minute, int second,
                      std::optional<int> half_of_day = {}) {
    const bool midnight = hour == 24 && minute == 0 && second == 0 && time.nanosecond == 0;
    if ((half_of_day ? hour > 12 : hour > 23 && !midnight) || minute > 59 || second > 60) {
        return false;
    }
    time.second_of_day =
        3600 * (half_of_day ? hour % 12 + *half_of_day : hour) + 60 * minute + second;
    time.has_clock = true;
    return true;
}

// Whether eight bytes are like 08:00:00, with `mark` between the pairs of digits.
inline bool are_three_pairs(const char* text, char mark) {
    const auto word = [](const char* bytes) {
        std::uint64_t loaded = 0;
        std::memcpy(&loaded, bytes, sizeof loaded);
        return loaded;
    };
    const std::array zeros{'0', '0', mark, '0', '0', mark, '0', '0'};
    const std::uint64_t digits = word(text) ^ word(zeros.data());
    // Carries a digit above 9, and a mark that differs, into the top bit of its byte.
    const std::uint64_t raised = digits + word("\x76\x76\x7f\x76\x76\x7f\x76\x76");
    return ((digits | raised) & 0x8080'8080'8080'8080) == 0;
}

inline int pair_at(std::string_view text, std::size_t at) {
    return 10 * (text[at] - '0') + (text[at + 1] - '0');
}

constexpr std::size_t iso_date_length = 11;

// The start of 2031-05-14T08:00:00, by position.
inline bool read_iso_date(std::string_view cell, SpelledTime& time) {
    if (cell.size() < iso_date_length || !is_digit(cell[0]) || !is_digit(cell[1]) ||
        !are_three_pairs(&cell[2], '-') || (cell[10] != 'T' && cell[10] != ' ')) {
        return false;
    }
    time.year = 100 * pair_at(cell, 0) + pair_at(cell, 2);
    time.month = pair_at(cell, 5);
    time.day = pair_at(cell, 8);
    return true;
}

// All the rest of it, perhaps with a fraction and an offset.
inline bool read_iso_clock(std::string_view rest, SpelledTime& time) {
    constexpr std::size_t length = 8;
    if (rest.size() < length || !are_three_pairs(rest.data(), ':')) {
        return false;
    }
    TimeScanner in(rest.substr(length));
    if (in.sign('.') && !in.fraction(time.nanosecond)) {
        return false;
    }
    time.has_offset = !in.done() && (in.sign('Z') || in.numeric_offset(time.offset));
    return in.done() && set_clock(time, pair_at(rest, 0), pair_at(rest, 3), pair_at(rest, 6));
}

} // namespace windrow::io
