// The operations of the expression language on one row, with equal bits on the CPU and on CUDA.
#pragma once

#include "../ops/operators.hpp"
#include "program.hpp"

// Inlined, the long operations would take registers from all the others.
#ifdef __CUDACC__
#define WINDROW_OUTLINE inline __host__ __device__ __noinline__
#else
#define WINDROW_OUTLINE inline
#endif

namespace windrow::ops::arithmetic {

using Word = std::uint64_t;
using Integer = std::int64_t;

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
        return x == 0 ? -HUGE_VAL : x > 0 ? x : bit_cast<double>(Word{nan_bits});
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

// As in Python, quotients round down and remainders have the divisor's sign.
WINDROW_OUTLINE double real_division(double a, double b, bool remainder) {
    const double rest = fmod(a, b);
    const bool adjust = rest != 0 && (rest < 0) != (b < 0);
    if (remainder) {
        return rest == 0 ? copysign(0.0, b) : adjust ? rest + b : rest;
    }
    return b == 0 ? a / b : floor((a - rest) / b - (adjust ? 1 : 0) + 0.5);
}

// NaN if either is. -0 is below +0.
WINDROW_INLINE double extreme(double a, double b, bool most) {
    if (a == b) {
        const auto x = bit_cast<Word>(a);
        return bit_cast<double>(most ? x & bit_cast<Word>(b) : x | bit_cast<Word>(b));
    }
    return a != a || (most ? a > b : a < b) ? a : b;
}

WINDROW_INLINE bool product_overflows(Integer a, Integer b) {
#ifdef __CUDA_ARCH__
    return __mul64hi(a, b) !=
           static_cast<Integer>(static_cast<Word>(a) * static_cast<Word>(b)) >> 63;
#else
    Integer product = 0;
    return __builtin_mul_overflow(a, b, &product);
#endif
}

template <Code code> WINDROW_INLINE double on_reals(double a, double b) {
    switch (code) {
    case Code::negate:
        return -a;
    case Code::absolute:
        return fabs(a);
    case Code::floor:
        return floor(a);
    case Code::sqrt:
        return sqrt(a);
    case Code::log:
        return logarithm(a);
    case Code::exp:
        return exponential(a);
    case Code::add:
        return a + b;
    case Code::subtract:
        return a - b;
    case Code::multiply:
        return a * b;
    case Code::divide:
        return a / b;
    case Code::quotient:
    case Code::remainder:
        return real_division(a, b, code == Code::remainder);
    default:
        return extreme(a, b, code == Code::most);
    }
}

// Sets `flaw` if there is no such integer.
template <Code code> WINDROW_INLINE Word on_integers(Word a, Word b, unsigned& flaw) {
    const auto x = static_cast<Integer>(a);
    const auto y = static_cast<Integer>(b);
    const auto overflow_if = [&](bool condition, Word value) {
        flaw = condition ? overflows : 0;
        return value;
    };
    switch (code) {
    case Code::negate_integer:
        return overflow_if(a == sign_bit, -a);
    case Code::absolute_integer:
        return overflow_if(a == sign_bit, x < 0 ? -a : a);
    case Code::add_integer:
        return overflow_if(((a ^ (a + b)) & (b ^ (a + b))) >= sign_bit, a + b);
    case Code::subtract_integer:
        return overflow_if(((a ^ b) & (a ^ (a - b))) >= sign_bit, a - b);
    case Code::multiply_integer:
        return overflow_if(product_overflows(x, y), a * b);
    case Code::least_integer:
        return x < y ? a : b;
    case Code::most_integer:
        return x < y ? b : a;
    default:
        break;
    }
    if (y == 0) {
        flaw = divides_by_zero;
        return 0;
    }
    if (y == -1) {
        return code == Code::remainder_integer ? 0 : overflow_if(a == sign_bit, -a);
    }
    const Integer quotient = x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
    return code == Code::remainder_integer ? a - static_cast<Word>(quotient) * b
                                           : static_cast<Word>(quotient);
}

template <int which, class T> WINDROW_INLINE Word compared(T a, T b) {
    return (which == 0 ? a < b : which == 1 ? a <= b : which == 2 ? a == b : a != b) ? 1 : 0;
}

WINDROW_INLINE constexpr bool is_among(Code code, Code first, Code last) {
    return first <= code && code <= last;
}
WINDROW_INLINE constexpr int place_after(Code code, Code first) {
    return static_cast<int>(code) - static_cast<int>(first);
}

// Those that take reals and give one. NaN can stand for their missing rows.
WINDROW_INLINE constexpr bool is_plain(Code code) {
    return is_among(code, Code::negate, Code::exp) || is_among(code, Code::add, Code::most);
}

// a = code(a, b). A unary operation ignores b, which must have no flaws.
template <Code code, class Flaws>
WINDROW_INLINE void apply(Word& a, Flaws& flaws, Word b, Flaws b_flaws) {
    const auto x = bit_cast<double>(a);
    const auto y = bit_cast<double>(b);
    const Flaws a_flaws = flaws;
    flaws |= b_flaws;
    if constexpr (code == Code::to_real) {
        a = bit_cast<Word>(static_cast<double>(static_cast<Integer>(a)));
    } else if constexpr (is_plain(code)) {
        a = bit_cast<Word>(on_reals<code>(x, y));
    } else if constexpr (is_among(code, Code::below, Code::differs)) {
        a = compared<place_after(code, Code::below)>(x, y);
        flaws |= x != x || y != y ? is_missing : 0;
    } else if constexpr (is_among(code, Code::below_integer, Code::differs_integer)) {
        a = compared<place_after(code, Code::below_integer)>(static_cast<Integer>(a),
                                                             static_cast<Integer>(b));
    } else if constexpr (code == Code::all || code == Code::any) {
        // One sound side can settle it, whatever is wrong with the other.
        constexpr bool decisive = code == Code::any;
        const bool settled =
            (a_flaws == 0 && (a != 0) == decisive) || (b_flaws == 0 && (b != 0) == decisive);
        a = settled == decisive ? 1 : 0;
        flaws = settled ? 0 : flaws;
    } else if constexpr (code == Code::provided) {
        flaws = b_flaws != 0 ? b_flaws : b != 0 ? a_flaws : Flaws{is_declined};
    } else if constexpr (code == Code::otherwise) {
        a = a_flaws == is_declined ? b : a;
        flaws = a_flaws == is_declined ? b_flaws : a_flaws;
    } else {
        unsigned flaw = 0;
        a = on_integers<code>(a, b, flaw);
        flaws = flaws != 0 ? flaws : static_cast<Flaws>(flaw);
    }
}

} // namespace windrow::ops::arithmetic
