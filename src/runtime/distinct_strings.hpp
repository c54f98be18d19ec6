// Strings that can be found by their text.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "src/runtime/array.hpp"

namespace windrow {

class DistinctStrings final : public Strings {
public:
    // Only what was inserted is found, and not what was added.
    std::optional<std::uint32_t> find(std::string_view text) const {
        const Slot& slot = slots_[place_of(text)];
        return slot.size != free ? std::optional(slot.position) : std::nullopt;
    }

    // Adds `text` unless it is found. Returns its position.
    std::uint32_t insert(std::string_view text) {
        if ((bits_ < 12 ? 8 : 2) * std::size_t{size()} >= slots_.size()) {
            grow();
        }
        Slot& slot = slots_[place_of(text)];
        if (slot.size == free) {
            slot = {sketch_of(text), static_cast<std::uint32_t>(text.size()), add(text)};
        }
        return slot.position;
    }

    // Among many strings each search misses the cache, unless it is announced.
    void prefetch(std::string_view text) const { __builtin_prefetch(&slots_[home_of(text)]); }

    std::size_t bytes() const override { return Strings::bytes() + slots_.size() * sizeof(Slot); }

private:
    static constexpr std::uint32_t free = UINT32_MAX;
    using Sketch = std::array<std::uint64_t, 2>;
    struct Slot {
        Sketch sketch = {};
        std::uint32_t size = free;
        std::uint32_t position = 0;
    };

    template <class T> static std::uint64_t load(const char* from) {
        T bytes;
        std::memcpy(&bytes, from, sizeof bytes);
        return bytes;
    }

    // Tells apart all texts of the same size that are no longer than it. From four bytes on, it
    // takes no branch on the size, which could not be predicted.
    static Sketch sketch_of(std::string_view text) {
        const char* const first = text.data();
        const std::size_t size = text.size();
        if (size < 4) {
            return {size == 0 ? 0
                              : load<std::uint8_t>(first) << 16 |
                                    load<std::uint8_t>(first + size / 2) << 8 |
                                    load<std::uint8_t>(first + size - 1)};
        }
        const std::size_t inward = std::min<std::size_t>(size - 4, 4);
        const char* const last = first + size - 4;
        return {load<std::uint32_t>(first) << 32 | load<std::uint32_t>(first + inward),
                load<std::uint32_t>(last) << 32 | load<std::uint32_t>(last - inward)};
    }

    std::size_t home_of(std::string_view text) const {
        const auto [front, back] = sketch_of(text);
        const std::uint64_t mixed = front * 0xff51afd7ed558ccd + (back ^ back >> 29) + text.size();
        return (text.size() <= sizeof(Sketch) ? (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15
                                              : std::hash<std::string_view>()(text)) >>
               (64 - bits_);
    }

    // Of the text's slot, or of the free one where it belongs.
    std::size_t place_of(std::string_view text) const {
        const Sketch sketch = sketch_of(text);
        for (std::size_t i = home_of(text);; i = (i + 1) & (slots_.size() - 1)) {
            const Slot& slot = slots_[i];
            const bool alike = ((slot.sketch[0] ^ sketch[0]) | (slot.sketch[1] ^ sketch[1]) |
                                (slot.size ^ text.size())) == 0;
            if ((alike && (text.size() <= sizeof sketch || (*this)[slot.position] == text)) ||
                slot.size == free) {
                return i;
            }
        }
    }

    // Small tables grow faster, as most are made for one batch.
    void grow() {
        bits_ += bits_ < 16 ? 2 : 1;
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::size_t{1} << bits_))) {
            if (slot.size != free) {
                slots_[place_of((*this)[slot.position])] = slot;
            }
        }
    }

    int bits_ = 6;
    std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{1} << bits_);
};

} // namespace windrow
