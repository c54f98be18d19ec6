// What a single cell looks like.
#pragma once

#include <array>

#include "src/io/notation.hpp"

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

// A quick first test, by the last letter of "total" or a hash of the first three bytes.
constexpr std::size_t label_slot(std::string_view text) {
    return ((text[0] & 0x5f) * 961 + (text[1] & 0x5f) * 31 + (text[2] & 0x5f)) % 4096;
}
extern const std::array<bool, 4096> label_starts;
inline bool may_be_label(std::string_view cell) {
    return cell.size() >= 3 &&
           ((cell.back() | 0x20) == 'l' || cell[0] == '*' || label_starts[label_slot(cell)]);
}

} // namespace windrow::io
