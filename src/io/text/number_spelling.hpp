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

// A number as parse_number takes it: "−1.234,5" becomes "-1234.5" if `decimal` is a comma.
std::optional<std::string> plain_number(std::string_view cell, char decimal);

// A cell under both decimal marks.
struct NumberReadings {
    explicit NumberReadings(std::string_view cell)
        : point(plain_number(cell, '.')), comma(plain_number(cell, ',')) {}

    bool any() const { return point || comma; }
    bool agree() const { return point == comma; }

    std::optional<std::string> point;
    std::optional<std::string> comma;
};

// What the cells of a column say about its decimal mark.
class DecimalEvidence {
public:
    void see(std::string_view cell);

    // The mark of the first cell that allows only one, or 0.
    char mark() const { return mark_; }
    // True if some cells allow both marks, and all those are like 1.234.
    bool only_points() const { return point_ && !comma_; }
    // No way of printing fractions gives both 1.200 and 15.
    bool hints_at_thousands() const { return padded_ && whole_; }

private:
    char mark_ = 0;
    bool point_ = false;
    bool comma_ = false;
    bool padded_ = false;
    bool whole_ = false;
};

} // namespace windrow::io
