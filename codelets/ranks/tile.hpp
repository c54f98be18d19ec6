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
        const Coding coding = reader_.coding;
        Span held{hull.lo, hull.lo};
        std::int64_t count = 0;
        for (std::int64_t i = outputs.lo; i < outputs.hi; ++i) {
            const Window window = windows(i);
            if (!window.rows.empty()) {
                count += move(held, window.rows);
                held = window.rows;
            }
            for (int o = 0; o < work_.out_count; ++o) {
                store(
                    work_.out[o], i, coding, work_.min_count, window.rows.empty() ? 0 : count,
                    [&](Position position) { return neighbours(position, cursors_[o]); },
                    [&] { return standing(window); });
            }
        }
    }

private:
    static constexpr std::uint32_t no_place = ~std::uint32_t{0};

    // Sorts the rows of `hull`, and empties the set.
    void rank(Span hull);
    Standing standing(Window window) const;

    // Returns the change in the count of values.
    WINDROW_INLINE int flip(std::int64_t row, int change) {
        const std::uint32_t place = places_[row - hull_.lo];
        if (place == no_place) {
            return 0;
        }
        set_.flip(place, change);
        for (int o = 0; o < work_.out_count; ++o) {
            cursors_[o].note(place, change);
        }
        return change;
    }

    WINDROW_INLINE std::int64_t move(Span from, Span to) {
        if (to.lo == from.lo + 1 && to.hi == from.hi + 1) {
            return flip(from.hi, 1) + flip(from.lo, -1);
        }
        return jump(from, to);
    }
    std::int64_t jump(Span from, Span to);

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
    std::array<PlaceSet::Cursor, max_outputs> cursors_;
};

} // namespace windrow::ops::ranks
