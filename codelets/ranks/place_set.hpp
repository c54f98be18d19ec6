// A set of small numbers that can find its k-th member, and count the members below a number.
#pragma once

#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "../ops/basics.hpp"

namespace windrow::ops::ranks {

// The position of set bit `k` of `word`, counted from 0.
inline int kth_bit(std::uint64_t word, std::int64_t k) {
    static constexpr auto in_byte = [] {
        std::array<std::array<std::uint8_t, 8>, 256> table{};
        for (unsigned byte = 0; byte < 256; ++byte) {
            for (unsigned rest = byte, i = 0; rest != 0; rest &= rest - 1) {
                table[byte][i++] = std::countr_zero(rest);
            }
        }
        return table;
    }();
    constexpr std::uint64_t ones = 0x0101010101010101;
    std::uint64_t sums = word - ((word >> 1) & (ones * 0x55));
    sums = (sums & (ones * 0x33)) + ((sums >> 2) & (ones * 0x33));
    sums = ((sums + (sums >> 4)) & (ones * 0x0f)) * ones; // the bits set up to each byte's end
    const int shift = std::countr_zero((sums + ones * (127 - k)) & (ones * 0x80)) - 7;
    return shift + in_byte[(word >> shift) & 0xff][k - (((sums << 8) >> shift) & 0xff)];
}

// A bit for each number, under a tree of counts whose leaves are words of those bits.
class PlaceSet {
public:
    // A word, and how many members lie before it. Its owner keeps that true, with `note`.
    struct Cursor {
        std::int64_t word = 0;
        std::int64_t before = 0;

        // Masked, because a branch here cannot be predicted.
        void note(std::uint32_t place, int change) {
            before += change & (((place >> 6) - word) >> 63);
        }
    };

    // Empties the set, and makes room for the numbers up to `most`.
    void reset(std::int64_t most) {
        words_.assign((most >> 6) + 1, 0);
        std::int64_t size = 0;
        levels_ = 0;
        for (std::int64_t last = most >> 6; levels_ == 0 || last > 0; last >>= fan_bits) {
            starts_[levels_++] = size;
            size += last + 1;
        }
        counts_.assign(size, 0);
    }

    // Adds a number, with a `change` of 1, or removes it, with -1.
    WINDROW_INLINE void flip(std::uint32_t place, int change) {
        std::uint32_t node = place >> 6;
        words_[node] ^= std::uint64_t{1} << (place & 63);
        counts_[node] += change;
        for (std::int64_t level = 1; level < levels_; ++level) {
            node >>= fan_bits;
            counts_[starts_[level] + node] += change;
        }
    }

    std::int64_t count_below(std::int64_t place) const {
        std::int64_t node = place >> 6;
        std::int64_t count = std::popcount(words_[node] & ((std::uint64_t{1} << (place & 63)) - 1));
        for (std::int64_t level = 0; level < levels_; ++level, node >>= fan_bits) {
            const std::uint32_t* const counts = &counts_[starts_[level]];
            count = std::accumulate(counts + (node >> fan_bits << fan_bits), counts + node, count);
        }
        return count;
    }

    // Member `k`, which must exist. This takes constant time when the cursor is close to it.
    WINDROW_INLINE std::int64_t kth(std::int64_t k, Cursor& cursor) const {
        if (static_cast<std::uint64_t>(k - cursor.before) >= counts_[cursor.word]) {
            cursor = seek(k, cursor);
        }
        return cursor.word * 64 + kth_bit(words_[cursor.word], k - cursor.before);
    }

    // Member `k`, given the one before it.
    WINDROW_INLINE std::int64_t after(std::int64_t place, std::int64_t k, Cursor cursor) const {
        const std::uint64_t rest = words_[place >> 6] >> (place & 63) >> 1;
        return rest != 0 ? place + 1 + std::countr_zero(rest) : kth(k, cursor);
    }

private:
    static constexpr int fan_bits = 4;
    static constexpr int longest_walk = 8;

    Cursor seek(std::int64_t k, Cursor at) const {
        for (int step = 0; step < longest_walk; ++step) {
            if (k < at.before) {
                at.before -= counts_[--at.word];
            } else if (k >= at.before + counts_[at.word]) {
                at.before += counts_[at.word++];
            } else {
                return at;
            }
        }
        at = {};
        for (std::int64_t level = levels_ - 1; level >= 0; --level) {
            const std::uint32_t* const counts = &counts_[starts_[level]];
            for (at.word <<= fan_bits; k >= at.before + counts[at.word]; ++at.word) {
                at.before += counts[at.word];
            }
        }
        return at;
    }

    std::vector<std::uint64_t> words_;
    std::vector<std::uint32_t> counts_;
    std::array<std::int64_t, 8> starts_{};
    std::int64_t levels_ = 0;
};

} // namespace windrow::ops::ranks
