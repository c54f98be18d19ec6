// What a single cell looks like.
#pragma once

#include "src/io/notation.hpp"

namespace windrow::io {

// A quantity is a number with a unit that is not money.
enum class CellKind : std::uint8_t { empty, missing, word, number, quantity, time };

CellKind kind_of(std::string_view cell, const TextOptions& options);

// Such cells show that a row is data.
constexpr bool is_typed(CellKind kind) { return kind >= CellKind::number; }

// Words that may label a summary of the rows above. A phrase is like "North Total".
enum class Label { none, total, mean, phrase, statistic };

Label label_of(std::string_view cell);

} // namespace windrow::io
