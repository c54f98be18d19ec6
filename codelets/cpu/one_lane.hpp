// The CPU traversal without SIMD, for operators that are written on plain numbers.
#pragma once

#include "each_range.hpp"
#include "each_segment.hpp"

namespace windrow::ops::scalar {

constexpr int lanes = 1;

WINDROW_INLINE Bits load(const std::uint64_t* from) {
    Bits value = 0;
    memcpy(&value, from, sizeof value); // it may be a double
    return value;
}
WINDROW_INLINE void store(Bits value, std::uint64_t* to) { memcpy(to, &value, sizeof value); }
WINDROW_INLINE Bits lane_starts() { return 0; }
WINDROW_INLINE Bits count_bits(Bits value) { return __builtin_popcountll(value); }
WINDROW_INLINE Real small_to_real(Bits value) { return signed_to_real(value); }
WINDROW_INLINE void store_past_caches(Bits value, std::uint64_t* to) { store(value, to); }
WINDROW_INLINE void flush_stores() {}
template <class RowAt>
WINDROW_INLINE void load_transposed(const RowAt& row, Bits (&columns)[lanes]) {
    columns[0] = load(row(0));
}

#include "tiles.inl"

} // namespace windrow::ops::scalar
