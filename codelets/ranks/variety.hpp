// distinct and mad, which need all of a window's rows. Neither tells -0 from +0.
#pragma once

#include <cmath>

#include "order.hpp"

namespace windrow::ops {

enum class Variety { distinct, mad };

Operator variety(Variety kind, Domain domain);

namespace ranks {

// Of `size` values. `at(k)` gives the key that has `k` others before it.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class At> WINDROW_INLINE double median_distance(Coding coding, std::int64_t size, At at) {
    const Position middle(size, whole_quantile / 2);
    const bool between = middle.billionths != 0;
    const double median = coding.between({at(middle.index), at(middle.next())}, between ? 0.5 : 0);
    if (median - median != 0) {
        return bit_cast<double>(Key{nan_bits});
    }
    // Distances grow to either side of the median, so the `index + 1` nearest are consecutive.
    Span starts{0, size - middle.index - 1};
    while (!starts.empty()) {
        const std::int64_t start = starts.lo + starts.size() / 2;
        const Keys ends{at(start), at(start + middle.index + 1)};
        const bool later = ends.lo == ends.hi ? start < middle.index
                                              : fabs(coding.value(ends.lo) - median) >
                                                    fabs(coding.value(ends.hi) - median);
        starts = later ? Span{start + 1, starts.hi} : Span{starts.lo, start};
    }
    const auto distance = [&](std::int64_t k) {
        return k >= 0 && k < size ? fabs(coding.value(at(k)) - median) : HUGE_VAL;
    };
    const Span nearest{starts.lo, starts.lo + middle.index + 1};
    const double lower = fmax(distance(nearest.lo), distance(nearest.hi - 1));
    return between ? lower / 2 + fmin(distance(nearest.lo - 1), distance(nearest.hi)) / 2 : lower;
}

// Stores result `i` for a window of `size` values. `measure()` gives its bits, if it has any.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <Variety kind, class Measure>
WINDROW_INLINE void store_variety(const Work& work, std::int64_t i, std::int64_t size,
                                  const Measure& measure) {
    constexpr bool counts = kind == Variety::distinct;
    const bool defined = static_cast<double>(size) >= work.min_count && (counts || size > 0);
    const std::uint64_t bits = defined && size > 0 ? measure() : counts ? 0 : nan_bits;
    for (int o = 0; o < work.out_count; ++o) {
        const Output& out = work.out[o];
        out.values[i] = out.offer == count_offer ? size : bits;
        if (out.valid != nullptr) {
            out.valid[i] = defined || out.offer == count_offer ? 1 : 0;
        }
    }
}

} // namespace ranks
} // namespace windrow::ops
