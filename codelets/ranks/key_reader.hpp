// Reads rows as keys on the CPU.
#pragma once

#include <optional>

#include "order.hpp"

namespace windrow::ops::ranks {

struct KeyReader {
    const Rows& rows;
    Coding coding;

    // Writes the keys of the rows of `span` that are not missing, and each one's distance from the
    // span's start. Both arrays need room for the whole span. Returns how many there are.
    std::int64_t read(Span span, Key* keys, std::uint32_t* offsets) const;

    std::optional<Key> at(std::int64_t row) const {
        Key key = 0;
        std::uint32_t offset = 0;
        return read({row, row + 1}, &key, &offset) > 0 ? std::optional(key) : std::nullopt;
    }
};

} // namespace windrow::ops::ranks
