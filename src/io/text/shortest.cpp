// Writes a double in the shortest form that reads back to the same bits, in less time than fmt.
// For the numbers that print without an exponent, 128 bits hold every step exactly. They need no
// table of rounded powers and no branch that depends on their digits. fmt writes the others.
#include "src/io/text/number_spelling.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <fmt/compile.h>

namespace windrow::io {
namespace {

constexpr double least_plain = 1e-4;
constexpr int stored_bits = 52;
constexpr std::uint64_t hidden_bit = std::uint64_t{1} << stored_bits;

constexpr int point_bits = 60;
constexpr std::uint64_t fixed_one = std::uint64_t{1} << point_bits;

// Doubles that lie 2^-n apart lie from 1 to 10 apart once they are multiplied by 10^places.
struct Spacing {
    std::uint64_t scaled; // in fixed point
    int places;
};

constexpr auto spacings = [] {
    std::array<Spacing, 67> all{{{fixed_one, 0}}}; // down to `least_plain`
    for (std::size_t n = 1; n < all.size(); ++n) {
        const Spacing half{all[n - 1].scaled / 2, all[n - 1].places};
        all[n] = half.scaled < fixed_one ? Spacing{10 * half.scaled, half.places + 1} : half;
    }
    return all;
}();

// The integer of 16 or 17 digits that ends in the most zeros, among those within half a spacing of
// significand * spacing. At most one of them is a multiple of ten, and none lies on the border.
std::uint64_t roundest(std::uint64_t significand, std::uint64_t spacing) {
    const __uint128_t exact = __uint128_t{significand} * spacing;
    const auto whole = static_cast<std::uint64_t>(exact >> point_bits);
    const auto fraction = static_cast<std::uint64_t>(exact) % fixed_one;
    const std::uint64_t nearest = whole + (fraction + whole % 2 > fixed_one / 2 ? 1 : 0);
    const std::uint64_t highest = whole + (fraction + spacing / 2) / fixed_one;
    const std::uint64_t ten = highest / 10 * 10;
    const auto below = static_cast<std::int64_t>((whole - ten) * (fixed_one / 2) + fraction / 2);
    const std::uint64_t within = below < static_cast<std::int64_t>(spacing / 4) ? ~0ULL : 0;
    return nearest ^ ((nearest ^ ten) & within);
}

// The digits of a number below 10^8, the first in the lowest byte. Each step halves all groups.
std::uint64_t eight_digits(std::uint64_t number) {
    const auto split = [&](std::uint64_t upper, std::uint64_t unit, int bits) {
        number = upper | (number - upper * unit) << bits;
    };
    split(number / 10'000, 10'000, 32);
    split((number * 10'486 >> 20) & 0x7f'0000'007f, 100, 16);
    split((number * 103 >> 10) & 0xf'000f'000f'000f, 10, 8);
    return number;
}

} // namespace

[[gnu::flatten]] char* write_shortest(char* to, double value) {
    const double size = std::abs(value);
    const auto bits = std::bit_cast<std::uint64_t>(size);
    // A power of two has a nearer neighbour below it than above.
    if (!(size >= least_plain && size < 2 * hidden_bit) || bits % hidden_bit == 0 ||
        std::endian::native != std::endian::little) {
        return fmt::format_to(to, FMT_COMPILE("{}"), value);
    }
    const Spacing spacing = spacings[1023 + stored_bits - (bits >> stored_bits)];
    const std::uint64_t number = roundest(hidden_bit + bits % hidden_bit, spacing.scaled);

    constexpr std::uint64_t eight = 100'000'000;
    constexpr std::uint64_t zeros = 0x3030'3030'3030'3030;
    constexpr int length = 24;
    const std::uint64_t first = number / (eight * eight);
    const std::uint64_t middle = eight_digits(number / eight - first * eight);
    const std::uint64_t last = eight_digits(number % eight);
    const std::array<std::uint64_t, 6> words{first << 56 | zeros, middle | zeros, last | zeros};
    const auto* const digits = reinterpret_cast<const char*>(words.data());
    const int point = length - spacing.places;
    const int begin = std::min(length - (first > 0 ? 17 : 16), point - 1);
    const int end =
        length - (last != 0 ? std::countl_zero(last) : 64 + std::countl_zero(middle)) / 8;

    *to = '-';
    to += std::signbit(value) ? 1 : 0;
    std::memcpy(to, digits + begin, 16);
    to += point - begin;
    *to = '.';
    std::memcpy(to + 1, digits + point, length);
    return to + (end > point ? 1 + end - point : 0);
}

} // namespace windrow::io
