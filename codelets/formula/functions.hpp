// The elementary functions of expressions, from operations that round alike on every device. Those
// of libm and of CUDA differ in their last bits.
#pragma once

#include "../ops/operators.hpp"

// Inlined, the long operations would take registers from all the others.
#ifdef __CUDACC__
#define WINDROW_OUTLINE inline __host__ __device__ __noinline__
#else
#define WINDROW_OUTLINE inline
#endif

namespace windrow::ops::arithmetic {

using Word = std::uint64_t;
using Integer = std::int64_t;

WINDROW_INLINE double undefined() { return bit_cast<double>(Word{nan_bits}); }

constexpr double ln2_high = 0x1.62e42p-1; // so short that its whole multiples are exact
constexpr double ln2_low = 0x1.fdf473de6af28p-22;

WINDROW_OUTLINE double exponential(double x) {
    if (!(x > -746 && x < 710)) {
        return x > 0 ? x * 0x1p1023 : x < 0 ? 0 : x;
    }
    const double k = floor(x * 1.4426950408889634 + 0.5);
    const double half = floor(k / 2); // 2^k itself may be out of range
    return scalar::exp_near_zero((x - k * ln2_high) - k * ln2_low) * scalar::power_of_two(half) *
           scalar::power_of_two(k - half);
}

// With x = 2^k (1 + f) and s = f / (2 + f), log(1 + f) is 2 (s + s^3 / 3 + s^5 / 5 + ...).
WINDROW_OUTLINE double logarithm(double x) {
    if (!(x > 0) || x - x != 0) {
        return x == 0 ? -HUGE_VAL : x > 0 ? x : undefined();
    }
    const bool subnormal = x < 0x1p-1022;
    const auto word = bit_cast<Integer>(subnormal ? x * 0x1p54 : x);
    const Integer exponent = (word - bit_cast<Integer>(0.7071067811865476)) >> 52;
    const double f = bit_cast<double>(word - exponent * (Integer{1} << 52)) - 1;
    const auto k = static_cast<double>(exponent - (subnormal ? 54 : 0));
    const double s = f / (2 + f);
    double tail = 0;
    WINDROW_UNROLL
    for (int power = 23; power > 1; power -= 2) {
        tail = (tail + 2.0 / power) * (s * s);
    }
    // 2s is f - sf, which leaves the largest term exact.
    return k * ln2_high + (f - (s * (f - tail) - k * ln2_low));
}

// For a whole `count` from 0. It is exact where the result can be.
WINDROW_INLINE double by_squaring(double base, double count) {
    double total = 1;
    for (auto bits = static_cast<unsigned>(count); bits != 0; bits /= 2, base *= base) {
        total = bits % 2 != 0 ? total * base : total;
    }
    return total;
}

WINDROW_OUTLINE double raised(double x, double y) {
    constexpr double most_squared = 1024;
    const bool whole = floor(y) == y;
    if (x != x || y != y || (x < 0 && !whole)) {
        return undefined();
    }
    if (whole && fabs(y) <= most_squared) {
        const double power = by_squaring(x, fabs(y));
        return y >= 0 ? power : power - power == 0 ? 1 / power : by_squaring(1 / x, -y);
    }
    const double size = fabs(x);
    const double sign = x < 0 && fabs(fmod(y, 2.0)) == 1 ? -1 : 1;
    if (y == 0.5 || size == 1) {
        return sign * sqrt(size);
    }
    // What rounding takes from the exponent would be multiplied by its size.
    const double log = logarithm(size);
    const double exponent = y * log;
    const double rest = fabs(log) < 700 && fabs(exponent) < 746
                            ? fma(y, log, -exponent) + y * fma(size, exponential(-log), -1.0)
                            : 0;
    return sign * exponential(exponent) * (1 + rest);
}

WINDROW_OUTLINE double decimal_logarithm(double x) {
    const double log = logarithm(x) * 0.4342944819032518;
    const double whole = rint(log);
    return fabs(whole) <= 22 && raised(10, whole) == x ? whole + 0 : log;
}

// Halves go to the even neighbour.
WINDROW_OUTLINE double rounded(double x, double digits) {
    const double scale = raised(10, fabs(floor(digits)));
    const double scaled = digits >= 0 ? x * scale : x / scale;
    if (!(fabs(scaled) < 0x1p52)) {
        return digits != digits ? digits : x;
    }
    return digits >= 0         ? rint(scaled) / scale
           : rint(scaled) == 0 ? rint(scaled)
                               : rint(scaled) * scale;
}

// The sine of x plus some `quarters` of a turn.
WINDROW_OUTLINE double sine(double x, int quarters) {
    constexpr double quarter = 0x1.921fb54442d18p+0;
    if (x - x != 0) {
        return undefined();
    }
    x = fabs(x) < 0x1p48 ? x : fmod(x, 4 * quarter);
    const double k = rint(x * 0.6366197723675814);
    const double r = k == 0 ? x
                            : fma(k, 0x1.f1976b7ed8fbcp-110,
                                  fma(-k, 0x1.1a62633145c07p-54, fma(-k, quarter, x)));
    const auto turn = static_cast<int>((static_cast<Integer>(k) + quarters) & 3);
    double sum = 1;
    for (int power = 19 - turn % 2; power > 1; power -= 2) {
        sum = 1 - sum * (r * r) / (power * (power - 1));
    }
    return (turn < 2 ? sum : -sum) * (turn % 2 == 0 ? r : 1);
}

WINDROW_OUTLINE double angle_of(double y, double x) {
    constexpr double eighth = 0x1.921fb54442d18p-1;
    if (x != x || y != y) {
        return undefined();
    }
    const double low = fmin(fabs(x), fabs(y));
    const double high = fmax(fabs(x), fabs(y));
    const double slope = high == 0 ? 0 : low == high ? 1 : low / high;
    const bool steep = slope > 0.41421356237309503;
    const double t = steep ? (slope - 1) / (slope + 1) : slope;
    double tail = 0;
    for (int power = 45; power > 1; power -= 2) {
        tail = (1.0 / power - tail) * (t * t);
    }
    double angle = (steep ? eighth : 0) + (t - t * tail);
    angle = fabs(y) > fabs(x) ? 2 * eighth - angle : angle;
    return copysign(copysign(1.0, x) < 0 ? 4 * eighth - angle : angle, y);
}

} // namespace windrow::ops::arithmetic
