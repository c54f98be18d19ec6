// Exact arithmetic on numbers as they are written.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace windrow {

__extension__ using WideDecimal = __int128;

// `plain` times the power of ten `scale`, without the rounding of a float. Digits below 1 are
// dropped, and anything huge becomes 10^25. Null unless `plain` is like -12.5 or 1.7e9.
inline std::optional<WideDecimal> scaled_decimal(std::string_view plain, std::int64_t scale) {
    constexpr WideDecimal huge = WideDecimal{1'000'000'000'000'000} * 10'000'000'000;
    const bool negative = plain.starts_with('-');
    plain.remove_prefix(negative ? 1 : 0);
    const std::string_view digits = plain.substr(0, plain.find('e'));
    int exponent = 0;
    if (digits != plain) {
        const std::string_view rest = plain.substr(digits.size() + 1);
        const auto [end, error] =
            std::from_chars(rest.begin() + (rest.starts_with('+') ? 1 : 0), rest.end(), exponent);
        if (end != rest.end() || error != std::errc()) {
            return std::nullopt;
        }
    }
    const auto is_plain = [](char c) { return (c >= '0' && c <= '9') || c == '.'; };
    if (digits.empty() || digits == "." || !std::ranges::all_of(digits, is_plain) ||
        std::ranges::count(digits, '.') > 1) {
        return std::nullopt;
    }
    WideDecimal value = 0;
    auto wanted = std::int64_t{exponent} + std::ssize(digits.substr(0, digits.find('.'))) +
                  std::countr_zero(std::uint64_t(scale));
    for (std::size_t i = 0; wanted > 0 && value < huge && (i < digits.size() || value > 0); ++i) {
        const char c = i < digits.size() ? digits[i] : '0';
        value = c == '.' ? value : 10 * value + (c - '0');
        wanted -= c == '.' ? 0 : 1;
    }
    return negative ? -value : value;
}

} // namespace windrow
