// The one-lane form of the arithmetic that operators are written in, for CUDA threads and for the
// upper tree levels on the CPU. cpu/lanes.inl defines the same names on SIMD vectors.
#pragma once

#include <cmath>

#include "job.hpp"

namespace windrow::ops::scalar {

using Real = double;
using Bits = std::uint64_t; // wraps around; signed where a function says so
using Mask = bool;

WINDROW_INLINE Real real(double value) { return value; }
WINDROW_INLINE Bits bits(std::uint64_t value) { return value; }
WINDROW_INLINE Real as_real(Bits value) { return bit_cast<Real>(value); }
WINDROW_INLINE Bits as_bits(Real value) { return bit_cast<Bits>(value); }
WINDROW_INLINE Real signed_to_real(Bits value) {
    return static_cast<Real>(static_cast<std::int64_t>(value));
}
// For whole numbers from 0 to 2^53.
WINDROW_INLINE Bits real_to_signed(Real value) {
    return static_cast<Bits>(static_cast<std::int64_t>(value));
}
// All ones when the top bit is set, else zero.
WINDROW_INLINE Bits spread_sign(Bits value) {
    return static_cast<Bits>(static_cast<std::int64_t>(value) >> 63);
}
template <int count> WINDROW_INLINE Bits shift_right(Bits value) { return value >> count; }
template <int count> WINDROW_INLINE Bits shift_left(Bits value) { return value << count; }
WINDROW_INLINE Real square_root(Real value) { return sqrt(value); }
WINDROW_INLINE Real magnitude(Real value) { return fabs(value); }
// a * b + c, rounded once. Only where that is fast.
#ifdef __CUDA_ARCH__
constexpr bool has_fused_products = true;
#else
constexpr bool has_fused_products = false;
#endif
WINDROW_INLINE Real fused(Real a, Real b, Real c) { return fma(a, b, c); }
WINDROW_INLINE Real looked_up(const double* table, Bits index) { return table[index]; }
WINDROW_INLINE Real round_down(Real value) { return floor(value); }

WINDROW_INLINE Mask always() { return true; }
WINDROW_INLINE Mask never() { return false; }
WINDROW_INLINE Mask both(Mask a, Mask b) { return a && b; }
WINDROW_INLINE bool every(Mask lanes) { return lanes; }
WINDROW_INLINE Mask opposite(Mask a) { return !a; }
WINDROW_INLINE Mask equal(Real a, Real b) { return a == b; }
WINDROW_INLINE Mask equal(Bits a, Bits b) { return a == b; }
WINDROW_INLINE Mask less(Real a, Real b) { return a < b; }
WINDROW_INLINE Mask at_least(Real a, Real b) { return a >= b; }
WINDROW_INLINE Mask less(Bits a, Bits b) { return a < b; }
WINDROW_INLINE Mask less_signed(Bits a, Bits b) {
    return static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b);
}
WINDROW_INLINE Bits least_signed(Bits a, Bits b) { return less_signed(b, a) ? b : a; }
WINDROW_INLINE Mask has_bit(Bits value, int bit) { return ((value >> bit) & 1U) != 0; }
WINDROW_INLINE Real select(Mask mask, Real yes, Real no) { return mask ? yes : no; }
WINDROW_INLINE Bits select(Mask mask, Bits yes, Bits no) { return mask ? yes : no; }

// Takes a state apart, or puts one together. On a core, `memcpy` would move pieces of another size
// than a word's. The state would then stay in memory, and each read would wait for the last write.
template <std::size_t bytes> WINDROW_INLINE void copy_words(void* to, const void* from) {
#ifdef __CUDA_ARCH__
    memcpy(to, from, bytes);
#else
    WINDROW_UNROLL_WORDS
    for (std::size_t at = 0; at < bytes; at += sizeof(Bits)) {
        memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, sizeof(Bits));
    }
#endif
}

#include "contract.inl"
#include "run.inl"

template <Domain domain> struct WidenedAt {
    const void* values;
    std::int64_t i;

    template <class T> WINDROW_INLINE Bits operator()(T /*type*/) const {
#ifdef __CUDA_ARCH__
        return widen<domain>(__ldg(static_cast<const T*>(values) + i));
#else
        return widen<domain>(static_cast<const T*>(values)[i]);
#endif
    }
};

// Element `i` of a piece, as the row at `position` of a series.
template <Domain domain>
WINDROW_INLINE Row row_in(const Piece& piece, std::int64_t i, std::int64_t position) {
    using Native = std::conditional_t<domain == Domain::real, double, std::uint64_t>;
    const auto index = static_cast<Bits>(position);
    if (piece.valid != nullptr && piece.valid[i] == 0) {
        return {nan_bits, index, false};
    }
    const WidenedAt<domain> at{piece.values, i};
    return staged_row<domain>(is_native(piece.type, domain) ? at(Native()) : visit(piece.type, at),
                              1, index, 0);
}

// Stores result `i` of a job. Returns false when it overflows.
template <class Op>
WINDROW_INLINE bool store_result(const Op& op, const typename Op::State& total, const Output& out,
                                 double min_count, std::int64_t i) {
    const Flags flags =
        finish_all<1>(op, &total, out, min_count, [&](int, Bits value) { out.values[i] = value; });
    if (out.valid != nullptr) {
        out.valid[i] = static_cast<std::uint8_t>(flags.defined);
    }
    return flags.overflow == 0;
}

} // namespace windrow::ops::scalar
