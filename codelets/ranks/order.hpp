// What order statistics mean, for the CPU and CUDA alike: the order of values, and the results
// that follow from it.
#pragma once

#include "../ops/job.hpp"

namespace windrow::ops::ranks {

// Keys compare as their values do, with -0 below +0.
using Key = std::uint64_t;

// The greatest integer has this key too, so missing rows must be counted apart. Sorted with the
// values, they still leave each value in its place.
constexpr Key missing_key = ~Key{0};

// The most rows that are sorted together. Their places are 32 bits wide.
constexpr std::int64_t most_ranked = 0xffff0000;

// The keys from `lo` to `hi`, both included.
struct Keys {
    Key lo = 0;
    Key hi = 0;
};

struct Coding {
    Domain domain;
    std::uint64_t bias;

    WINDROW_INLINE Key key(std::uint64_t value) const {
        return value ^ sign_bit ^ (domain == Domain::real ? (0 - (value >> 63)) >> 1 : bias);
    }

    WINDROW_INLINE double value(Key key) const {
        const std::uint64_t bits = key ^ sign_bit;
        if (domain == Domain::real) {
            return bit_cast<double>(bits ^ ((0 - (bits >> 63)) >> 1));
        }
        return bias != 0 ? static_cast<double>(key)
                         : static_cast<double>(static_cast<std::int64_t>(bits));
    }

    // The keys that `rank` takes for equal to this one.
    WINDROW_INLINE Keys ties(Key key) const {
        const bool zero = domain == Domain::real && (key == sign_bit - 1 || key == sign_bit);
        return zero ? Keys{sign_bit - 1, sign_bit} : Keys{key, key};
    }

    WINDROW_INLINE double between(Keys pair, double fraction) const {
        const double a = value(pair.lo);
        if (pair.lo == pair.hi) {
            return a;
        }
        if (domain == Domain::integer) {
            return a + static_cast<double>(pair.hi - pair.lo) * fraction;
        }
        const double b = value(pair.hi);
        if (b - a <= 0x1.fffffffffffffp1023) {
            return a + (b - a) * fraction;
        }
        const double mixed = a * (1 - fraction) + b * fraction;
        return mixed == mixed ? mixed : bit_cast<double>(std::uint64_t{nan_bits});
    }
};

WINDROW_INLINE bool is_quantile(std::int32_t offer) {
    return offer != count_offer && offer != rank_offer;
}

// Where a quantile lies among `count` values in order: at `index`, or on the way to the next.
struct Position {
    std::int64_t index;
    std::int32_t billionths;

    WINDROW_INLINE Position(std::int64_t count, std::int32_t quantile) {
        const auto scaled = static_cast<std::uint64_t>(count - 1) * quantile;
        index = static_cast<std::int64_t>(scaled / whole_quantile);
        billionths = static_cast<std::int32_t>(scaled % whole_quantile);
    }

    WINDROW_INLINE std::int64_t next() const { return index + (billionths != 0 ? 1 : 0); }
};

// How the current row compares with the values of its window.
struct Standing {
    bool present = false;
    bool inside = false;
    std::int64_t below = 0;
    std::int64_t not_above = 0;
};

// One output's rows and its current row, numbered as the task's Rows are.
struct Window {
    Span rows;
    std::int64_t current = 0;
};

// The keys in `sorted` that are among `ties`. `hint` is the place of one of them, or `size`.
WINDROW_INLINE Span places_of(Keys ties, const Key* sorted, std::int64_t size, std::int64_t hint) {
    if (hint < size && (hint == 0 || sorted[hint - 1] < ties.lo) &&
        (hint + 1 == size || sorted[hint + 1] > ties.hi)) {
        return {hint, hint + 1};
    }
    Span found{0, 0};
    for (std::int64_t left = size; left > 0; left /= 2) {
        const std::int64_t half = (left + 1) / 2;
        found.lo += sorted[found.lo + half - 1] < ties.lo ? half : 0;
        found.hi += sorted[found.hi + half - 1] <= ties.hi ? half : 0;
    }
    return found;
}

// The standing of a current row whose `ties` are known. `count_below(place)` counts the window's
// rows that are sorted before a place.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Count>
WINDROW_INLINE Standing standing_among(Window window, Span ties, const Count& count_below) {
    const bool inside = window.rows.holds(window.current);
    const std::int64_t below = count_below(ties.lo);
    return {true, inside, below, inside && ties.size() == 1 ? below + 1 : count_below(ties.hi)};
}

// Stores result `i` of `out`, for a window of `count` values. Only if the result needs them does
// it call `neighbours(Position)` for the Keys at `index` and `next()`, or `standing()`.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Neighbours, class Compare>
WINDROW_INLINE void store(const Output& out, std::int64_t i, Coding coding, double min_count,
                          std::int64_t count, const Neighbours& neighbours,
                          const Compare& standing) {
    std::uint64_t bits = nan_bits;
    bool valid = count > 0 && static_cast<double>(count) >= min_count;
    if (out.offer == count_offer) {
        bits = static_cast<std::uint64_t>(count);
        valid = true;
    } else if (valid && out.offer == rank_offer) {
        const Standing own = standing();
        const std::int64_t twice = own.below + lesser(own.not_above, count) + (own.inside ? 1 : 2);
        valid = own.present;
        bits = valid ? bit_cast<std::uint64_t>(static_cast<double>(twice) / 2) : nan_bits;
    } else if (valid) {
        const Position position(count, out.offer);
        const double fraction = static_cast<double>(position.billionths) / whole_quantile;
        bits = bit_cast<std::uint64_t>(coding.between(neighbours(position), fraction));
    }
    out.values[i] = bits;
    if (out.valid != nullptr) {
        out.valid[i] = valid ? 1 : 0;
    }
}

} // namespace windrow::ops::ranks
