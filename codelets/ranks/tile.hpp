// Overlapping windows on the CPU: their rows are sorted once, and a window is a set of places in
// that order.
#pragma once

#include "key_reader.hpp"
#include "place_set.hpp"

namespace windrow::ops::ranks {

class Tile {
public:
    Tile(const Work& work, const KeyReader& reader) : work_(work), reader_(reader) {}

    // The windows of `outputs` must be empty or lie in `hull`.
    template <class Windows> void evaluate(const Windows windows, Span outputs, Span hull) {
        rank(hull);
        if (work_.out_count == 1) {
            slide<1>(windows, outputs);
        } else {
            slide<max_outputs>(windows, outputs);
        }
    }

private:
    static constexpr std::uint32_t no_place = ~std::uint32_t{0};

    // Sorts the rows of `hull`, and empties the set.
    void rank(Span hull);
    Standing standing(Window window) const;

    // With a `most` of 1 the loops over results vanish, and the cursor stays in registers.
    template <int most, class Windows> void slide(const Windows windows, Span outputs) {
        const int results = most == 1 ? 1 : work_.out_count;
        const Coding coding = reader_.coding;
        std::array<PlaceSet::Cursor, most> cursors;
        Span held{hull_.lo, hull_.lo};
        std::int64_t count = 0;
        const auto flip = [&](std::int64_t row, int change) __attribute__((always_inline)) {
            if (const std::uint32_t place = places_[row - hull_.lo]; place != no_place) {
                set_.flip(place, change);
                count += change;
                for (int o = 0; o < results; ++o) {
                    cursors[o].note(place, change);
                }
            }
        };
        for (std::int64_t i = outputs.lo; i < outputs.hi; ++i) {
            const Window window = windows(i);
            if (!window.rows.empty()) {
                for (; held.hi < window.rows.hi; ++held.hi) {
                    flip(held.hi, 1);
                }
                while (held.lo > window.rows.lo) {
                    flip(--held.lo, 1);
                }
                for (; held.lo < window.rows.lo; ++held.lo) {
                    flip(held.lo, -1);
                }
                while (held.hi > window.rows.hi) {
                    flip(--held.hi, -1);
                }
            }
            for (int o = 0; o < results; ++o) {
                store(
                    work_.out[o], i, coding, work_.min_count, window.rows.empty() ? 0 : count,
                    [&](Position position) { return neighbours(position, cursors[o]); },
                    [&] { return standing(window); });
            }
        }
    }

    WINDROW_INLINE Keys neighbours(Position position, PlaceSet::Cursor& cursor) const {
        const std::int64_t place = set_.kth(position.index, cursor);
        const bool exact = position.billionths == 0;
        return {sorted_[place],
                sorted_[exact ? place : set_.after(place, position.next(), cursor)]};
    }

    const Work& work_;
    KeyReader reader_;
    Span hull_;
    std::vector<Key> keys_;              // of the values, in row order
    std::vector<std::uint32_t> offsets_; // their rows
    std::vector<Key> sorted_;
    std::vector<std::uint32_t> places_; // of each row, in `sorted_`
    PlaceSet set_;
};

} // namespace windrow::ops::ranks
