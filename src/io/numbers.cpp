#include "src/io/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include <fast_float/fast_float.h>

#include "src/io/text.hpp"

namespace windrow::io {
namespace {

template <class T> bool parse(std::string_view cell, T& value) {
    if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') {
        cell.remove_prefix(1);
    }
    if constexpr (std::is_floating_point_v<T>) {
        // Newer fast_float reports an overflow or underflow, and still gives the rounded value.
        const auto [end, error] = fast_float::from_chars(cell.begin(), cell.end(), value);
        return end == cell.end() && error != std::errc::invalid_argument;
    } else {
        const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
        return end == cell.end() && error == std::errc();
    }
}

// A whole number that is written as a float: 3.0 or 1e6.
template <class T> bool parse_whole(std::string_view cell, T& value) {
    if (const std::size_t point = cell.find('.');
        point != cell.npos && cell.find_first_not_of('0', point + 1) == cell.npos &&
        parse(cell.substr(0, point), value)) {
        return true;
    }
    double real = 0;
    return parse(cell, real) && std::abs(real) < 0x1p53 && real == std::trunc(real) &&
           parse(std::to_string(static_cast<std::int64_t>(real)), value);
}

} // namespace

bool is_missing(std::string_view cell) {
    static constexpr std::array<std::string_view, 15> markers{"",     "na",   "n/a",  "nan", "-nan",
                                                              "null", "none", "#n/a", "#na", "<na>",
                                                              "nat",  "-",    "--",   "\\n", "?"};
    return std::any_of(markers.begin(), markers.end(),
                       [&](std::string_view marker) { return equal_ignoring_case(cell, marker); });
}

NumberColumn::NumberColumn(ValueType start, bool forced, std::int64_t capacity)
    : array_(Array::allocate(start.type, capacity)), negative_(start.negative), forced_(forced),
      capacity_(capacity) {}

bool NumberColumn::add(std::string_view cell) {
    const bool added =
        ops::visit(array_.type, [&]<class T>(T /*type*/) { return add_as<T>(cell); });
    return added || add_otherwise(cell);
}

template <class T> bool NumberColumn::add_as(std::string_view cell) {
    T value{};
    if constexpr (std::is_integral_v<T>) {
        // "-0" is a float: as an integer it would lose its sign.
        if (!(parse(cell, value) && (value != 0 || cell[0] != '-')) &&
            !(forced_ && parse_whole(cell, value))) {
            return false;
        }
        negative_ |= cell[0] == '-';
        if (array_.valid) {
            array_.validity()[rows_] = 1;
        }
    } else if (double wide = 0; !parse(cell, value) || std::isnan(value) ||
                                (std::isinf(value) && parse(cell, wide) && !std::isinf(wide))) {
        return false;
    }
    array_.as<T>()[rows_++] = value;
    return true;
}

bool NumberColumn::add_otherwise(std::string_view cell) {
    double real = 0;
    const bool number = parse(cell, real);
    if (number ? std::isnan(real) : is_missing(cell)) {
        ops::visit(array_.type, [&]<class T>(T /*type*/) {
            array_.as<T>()[rows_] = std::numeric_limits<T>::quiet_NaN(); // 0 for integers
        });
        if (!ops::is_float(array_.type)) {
            array_.add_validity(rows_, capacity_);
            array_.validity()[rows_] = 0;
        }
        ++rows_;
        ++missing_;
        return true;
    }
    if (!number || forced_) {
        return false;
    }
    if (std::uint64_t huge = 0; !negative_ && parse(cell, huge)) {
        array_.type = Type::u64; // the same bits
    } else {
        const Array reals = Array::allocate(Type::f64, capacity_);
        copy_rows(array_, rows_, reals);
        array_ = reals;
    }
    return add(cell);
}

std::string why_refused(std::string_view cell, std::optional<Type> forced) {
    double real = 0;
    return forced && parse(cell, real) ? fmt::format("does not fit the type {}", name_of(*forced))
                                       : "is not a number";
}

} // namespace windrow::io
