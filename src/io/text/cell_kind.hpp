// What a single cell looks like.
#pragma once

#include <array>

#include "src/io/notation.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {

// A quantity is a number with a unit that is not money.
enum class CellKind : std::uint8_t { empty, missing, word, number, quantity, time };

CellKind kind_of(std::string_view cell, const TextOptions& options);

// Such cells show that a row is data.
constexpr bool is_typed(CellKind kind) { return kind >= CellKind::number; }

// Words that may label a summary of the rows above. "All", for the whole, may be a total or a mean.
// A phrase is like "North Total". SQL's ROLLUP leaves the label blank, as many rows of data do.
enum class Label { none, total, whole, mean, phrase, statistic, blank };

Label label_of(std::string_view cell);

// A quick first test: by a hash of the first three bytes and the length of the first word, or by
// the end of "total".
constexpr std::size_t label_slot(std::string_view text) {
    return ((text[0] & 0xdfU) | (text[1] & 0xdfU) << 8 | (text[2] & 0xdfU) << 16) * 0x9e3779b1 >>
           20;
}
constexpr std::uint32_t label_length(std::string_view text) {
    const auto ends_word = [](char c) { return c == ' ' || c == ':' || c == '.' || c == '*'; };
    return 1U << (std::ranges::find_if(text, ends_word) - text.begin()) % 32;
}
extern const std::array<std::uint32_t, 4096> label_lengths;
inline bool may_be_label(std::string_view cell) {
    const std::uint32_t lengths = cell.size() >= 3 ? label_lengths[label_slot(cell)] : 0;
    const auto ends_total = [&] {
        const char* const end = cell.data() + cell.size();
        return ((end[-3] & 0xdf) | (end[-2] & 0xdf) << 8 | (end[-1] & 0xdf) << 16) ==
               ('T' | 'A' << 8 | 'L' << 16);
    };
    return (lengths != 0 && (lengths & label_length(cell)) != 0) ||
           (cell.size() >= 3 && (cell[0] == '*' || ends_total()));
}

} // namespace windrow::io
