// Overlapping windows on the CPU: their rows are sorted once, and a window is a set of places in
// that order. Where the quantiles keep to a band of the values, only that band is sorted.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "key_reader.hpp"
#include "place_set.hpp"
#include "windows.hpp"

namespace windrow::ops::ranks {

// The commonest case: windows that advance by one row, and are not cut.
struct SlidingWindows {
    Window first;
    std::int64_t first_output;

    static std::optional<SlidingWindows> of(const RowWindows& windows, Span outputs) {
        const Window first = windows(outputs.lo);
        const bool uncut = first.rows.size() == windows.ranges.width &&
                           windows(outputs.hi - 1).rows.size() == windows.ranges.width;
        if (windows.ranges.step != 1 || !uncut) {
            return {};
        }
        return SlidingWindows{first, outputs.lo};
    }

    WINDROW_INLINE Window operator()(std::int64_t i) const {
        const std::int64_t shift = i - first_output;
        return {{first.rows.lo + shift, first.rows.hi + shift}, first.current + shift};
    }
};

// A vector that does not fill its elements, and loses them when it grows.
template <class T> class Unset : public std::span<T> {
public:
    void resize(std::size_t size) {
        if (size > capacity_) {
            memory_.reset();
            memory_ = std::make_unique_for_overwrite<T[]>(capacity_ = size);
        }
        std::span<T>::operator=({memory_.get(), size});
    }

private:
    std::unique_ptr<T[]> memory_;
    std::size_t capacity_ = 0;
};

class Tile {
public:
    Tile(const Work& work, const KeyReader& reader) : work_(work), reader_(reader) {}

    // The windows of `outputs` must be empty or lie in `hull`.
    template <class Windows> void evaluate(const Windows windows, Span outputs, Span hull) {
        const auto run = [&](const auto& these) {
            outputs.lo = work_.out_count == 1 ? slide<1>(these, outputs)
                                              : slide<max_outputs>(these, outputs);
        };
        read(hull);
        const std::int64_t width = windows(outputs.lo + outputs.size() / 2).rows.size();
        for (Keys band = likely_band(width); !outputs.empty(); band = all_keys) {
            rank(band);
            if constexpr (std::is_same_v<Windows, RowWindows>) {
                if (const auto sliding = SlidingWindows::of(windows, outputs)) {
                    run(*sliding);
                    continue;
                }
            }
            run(windows);
        }
    }

private:
    static constexpr std::uint32_t no_place = ~std::uint32_t{0};

    static constexpr Keys all_keys{0, missing_key};

    void read(Span hull);
    // The keys among which the quantiles of windows of about this width should lie, by a sample.
    Keys likely_band(std::int64_t width);
    // Gives each value a place, in order inside `band`, and empties the set.
    void rank(Keys band);
    Standing standing(Window window) const;

    // Moves the set from window to window. With a `most` of 1 the loops over results vanish.
    // Returns the first output that needs a place outside the band, or else the end.
    template <int most, class Windows>
    __attribute__((noinline)) std::int64_t slide(const Windows windows, Span outputs) {
        const int results = most == 1 ? 1 : work_.out_count;
        const Coding coding = reader_.coding;
        const std::uint32_t* const places = places_.data();
        const std::int64_t first_row = hull_.lo;
        std::array<PlaceSet::Cursor, most> cursors;
        std::int64_t count = 0;
        const auto flip = [&](std::int64_t row, int change) __attribute__((always_inline)) {
            if (const std::uint32_t place = places[row - first_row]; place != no_place) {
                set_.flip(place, change);
                count += change;
                for (int o = 0; o < results; ++o) {
                    cursors[o].note(place, change);
                }
            }
        };
        Span held{first_row, first_row};
        bool missed = false;
        for (std::int64_t i = outputs.lo; i < outputs.hi; ++i) {
            const Window window = windows(i);
            if (std::is_same_v<Windows, SlidingWindows> && i > outputs.lo) {
                flip(window.rows.hi - 1, 1);
                flip(window.rows.lo - 1, -1);
            } else if (!window.rows.empty()) {
                move(held, window.rows, flip);
            }
            for (int o = 0; o < results; ++o) {
                store(
                    work_.out[o], i, coding, work_.min_count, window.rows.empty() ? 0 : count,
                    [&](Position position) __attribute__((always_inline)) {
                        return neighbours(position, count, cursors[o], missed);
                    },
                    [&] { return standing(windows(i)); });
            }
            if (missed) {
                return i;
            }
        }
        return outputs.hi;
    }

    template <class Flip> WINDROW_INLINE static void move(Span& held, Span to, const Flip& flip) {
        while (held.hi < to.hi) {
            flip(held.hi++, 1);
        }
        while (held.lo > to.lo) {
            flip(--held.lo, 1);
        }
        while (held.lo < to.lo) {
            flip(held.lo++, -1);
        }
        while (held.hi > to.hi) {
            flip(--held.hi, -1);
        }
    }

    WINDROW_INLINE Keys neighbours(Position at, std::int64_t count, PlaceSet::Cursor& cursor,
                                   bool& missed) const {
        const std::uint32_t* const found = set_.find({at.index, at.next() + 1}, count, cursor);
        const std::uint64_t lo = found[0] - below_;
        const std::uint64_t hi = found[at.next() - at.index] - below_;
        if (std::max(lo, hi) >= sorted_.size()) {
            missed = true;
            return {};
        }
        return {sorted_[lo], sorted_[hi]};
    }

    const Work& work_;
    KeyReader reader_;
    Span hull_;
    Unset<Key> keys_;              // of the values, in row order
    Unset<std::uint32_t> offsets_; // their rows
    Unset<std::uint32_t> members_; // the values in the band
    Unset<Key> sorted_;            // their keys
    std::int64_t below_ = 0;       // the place of the first of those
    Unset<std::uint32_t> places_;  // of each row
    PlaceSet set_;
};

} // namespace windrow::ops::ranks
