// The operations of the expression language on one row, with equal bits on the CPU and on CUDA.
#pragma once

#include "functions.hpp"
#include "program.hpp"

namespace windrow::ops::arithmetic {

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
    case Code::sign:
        return a > 0 ? 1 : a < 0 ? -1 : a + 0;
    case Code::log10:
        return decimal_logarithm(a);
    case Code::sin:
    case Code::cos:
        return sine(a, code == Code::cos ? 1 : 0);
    case Code::power:
        return raised(a, b);
    case Code::round:
        return rounded(a, b);
    case Code::atan2:
        return angle_of(a, b);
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
    } else if constexpr (code == Code::known) {
        flaws = flaws == 0 && x != x ? Flaws{is_missing} : flaws;
    } else if constexpr (code == Code::absent) {
        a = flaws == is_missing ? 1 : 0;
        flaws = flaws == is_missing ? 0 : flaws;
    } else if constexpr (code == Code::instead) {
        a = a_flaws == is_missing ? b : a;
        flaws = a_flaws == is_missing ? b_flaws : a_flaws;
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
