// A set of small numbers that can find its k-th member, and count the members below a number.
#pragma once

#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "../ops/basics.hpp"

namespace windrow::ops::ranks {

// A bit for each number, under a tree of counts whose leaves are words of those bits.
class PlaceSet {
public:
    // A few consecutive members, near those last asked for. Its owner must `note` every change to
    // the set. In a large set, most of them leave these members as they are.
    struct Cursor {
        static constexpr int most_members = 10;

        std::int64_t start = 0; // of the numbers that it covers
        std::uint64_t length = 0;
        std::int64_t before = 0; // how many members lie before `start`
        std::int64_t size = 0;
        std::uint32_t members[most_members];

        // Masked, because a branch on the side could not be predicted.
        WINDROW_INLINE void note(std::uint32_t place, int change) {
            const std::int64_t offset = place - start;
            before += change & (offset >> 63);
            size = static_cast<std::uint64_t>(offset) < length ? 0 : size;
        }
    };

    // Empties the set, and makes room for the numbers up to `most`.
    void reset(std::int64_t most) {
        words_.assign((most >> 6) + 1, 0);
        std::int64_t size = 0;
        levels_ = 0;
        for (std::int64_t last = most >> 6; levels_ < 2 || last > 0; last >>= fan_bits) {
            starts_[levels_++] = size;
            size += last + 1;
        }
        counts_.assign(size, 0);
    }

    // Adds a number, with a `change` of 1, or removes it, with -1.
    WINDROW_INLINE void flip(std::uint32_t place, int change) {
        std::uint64_t node = place >> 6;
        words_[node] ^= std::uint64_t{1} << (place & 63);
        counts_[node] += change;
        node >>= fan_bits;
        counts_[starts_[1] + node] += change;
        for (std::int64_t level = 2; level < levels_; ++level) {
            node >>= fan_bits;
            counts_[starts_[level] + node] += change;
        }
    }

    std::int64_t count_below(std::int64_t place) const {
        std::int64_t node = place >> 6;
        std::int64_t count = earlier_in_word(place);
        for (std::int64_t level = 0; level < levels_; ++level, node >>= fan_bits) {
            const std::uint32_t* const counts = &counts_[starts_[level]];
            count = std::accumulate(counts + (node >> fan_bits << fan_bits), counts + node, count);
        }
        return count;
    }

    // Members `wanted`, one or two of the `count` that there are.
    WINDROW_INLINE const std::uint32_t* find(Span wanted, std::int64_t count,
                                             Cursor& cursor) const {
        if (!Span{cursor.before, cursor.before + cursor.size}.holds(wanted)) {
            const std::int64_t spare = lesser(count / 32, Cursor::most_members / 2 - 1);
            refill(Span{wanted.lo - spare, wanted.hi + spare}.overlap({0, count}), cursor);
        }
        return cursor.members + (wanted.lo - cursor.before);
    }

private:
    static constexpr int fan_bits = 4;
    static constexpr int longest_walk = 8;

    // A word, and how many members lie before it.
    struct Mark {
        std::int64_t word = 0;
        std::int64_t before = 0;
    };

    int earlier_in_word(std::int64_t place) const {
        return std::popcount(words_[place >> 6] & ((std::uint64_t{1} << (place & 63)) - 1));
    }

    __attribute__((noinline)) void refill(Span wanted, Cursor& cursor) const {
        Mark at{cursor.start >> 6, cursor.before - earlier_in_word(cursor.start)};
        for (std::int64_t k = wanted.lo; k < wanted.hi;) {
            at = seek(k, at);
            std::uint64_t bits = words_[at.word];
            for (std::int64_t skipped = at.before; skipped < k; ++skipped) {
                bits &= bits - 1;
            }
            for (; bits != 0 && k < wanted.hi; bits &= bits - 1) {
                cursor.members[k++ - wanted.lo] = at.word * 64 + std::countr_zero(bits);
            }
        }
        cursor.before = wanted.lo;
        cursor.size = wanted.size();
        cursor.start = cursor.members[0];
        cursor.length = cursor.members[cursor.size - 1] + 1 - cursor.start;
    }

    // The word of member `k`: by a short walk from `at`, or else from the root.
    Mark seek(std::int64_t k, Mark at) const {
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
