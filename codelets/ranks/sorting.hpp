// Sorts keys on the CPU.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include <hwy/contrib/sort/vqsort.h>

#include "order.hpp"

namespace windrow::ops::ranks {

inline void sort_keys(std::span<Key> keys) {
    if (keys.size() < 12) {
        std::sort(keys.begin(), keys.end());
    } else {
        const hwy::Sorter sorter;
        sorter(keys.data(), keys.size(), hwy::SortAscending());
    }
}

// Widens `bounds` to hold `keys`.
inline Keys bounds_of(std::span<const Key> keys, Keys bounds = {missing_key, 0}) {
    for (const Key key : keys) {
        bounds = {std::min(bounds.lo, key), std::max(bounds.hi, key)};
    }
    return bounds;
}

// How many low bits the distances from `bounds.lo` must lose, to fit in `bits`.
inline int excess_bits(Keys bounds, int bits) {
    return std::max(0, 64 - std::countl_zero(bounds.hi - bounds.lo) - bits);
}

} // namespace windrow::ops::ranks
