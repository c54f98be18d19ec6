// How people write numbers, and their absence.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include <fast_float/fast_float.h>

namespace windrow::io {

// True for an empty cell and the usual markers, such as NA and null.
bool is_missing(std::string_view cell);

// Such as #DIV/0!.
bool is_sheet_error(std::string_view cell);

// True for one of `markers`, and for another spelling of one that is a number.
bool is_marked(std::string_view cell, const std::vector<std::string>& markers, char decimal);

// All of `cell` as one number without grouped digits.
template <class T> bool parse_number(std::string_view cell, T& value, char decimal = '.') {
    if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') {
        cell.remove_prefix(1);
    }
    if constexpr (std::is_floating_point_v<T>) {
        // Newer fast_float reports an overflow or underflow, and still gives the rounded value.
        const fast_float::parse_options options(fast_float::chars_format::general, decimal);
        const auto [end, error] =
            fast_float::from_chars_advanced(cell.begin(), cell.end(), value, options);
        return end == cell.end() && error != std::errc::invalid_argument;
    } else {
        const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
        return end == cell.end() && error == std::errc();
    }
}

// Such as kg, % or €.
bool is_unit(std::string_view text);
bool is_currency(std::string_view text);

struct SpelledNumber {
    std::string plain; // as parse_number takes it; empty if the cell is no number
    std::string_view unit = {};
    bool grouped = false;

    explicit operator bool() const { return !plain.empty(); }
    // In a column with a unit, only 0 and sums of money can do without: 0.5 among 12% is in doubt.
    bool suits(std::string_view usual) const {
        return unit == usual || (unit.empty() && (plain == "0" || is_currency(usual)));
    }
};

// "−1.234,5 €" is -1234.5 if `decimal` is a comma. 0 stands for the point.
SpelledNumber spelled_number(std::string_view cell, char decimal);

// Its value under `decimal`, or under either mark if that is 0.
std::optional<double> number_in(std::string_view cell, char decimal);

// Continues a message that starts with the cell, for a column with this mark and unit.
std::string why_no_number(std::string_view cell, char decimal, std::string_view unit);

// Gives the text of fmt's "{}", and returns its end. It may overwrite `shortest_room` bytes.
char* write_shortest(char* to, double value);
constexpr std::size_t shortest_room = 48;

} // namespace windrow::io
