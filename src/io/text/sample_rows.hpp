// The first rows of a text file under one guess at its separator, and what their cells look like.
#pragma once

#include "src/io/reader.hpp"
#include "src/io/text/records.hpp"

namespace windrow::io {

enum class CellKind : std::uint8_t { empty, missing, word, number, time };

CellKind kind_of(std::string_view cell, const TextOptions& options);

// Such cells show that a row is data.
constexpr bool is_typed(CellKind kind) {
    return kind == CellKind::number || kind == CellKind::time;
}

struct SampleRow {
    std::vector<Cell> cells;
    std::vector<CellKind> kinds;
    std::string_view text;    // with its line end
    std::string_view comment; // the one directly above, if any
    Span lines;
    bool after_gap = false; // a blank line or an empty row is above it
    std::size_t used = 0;   // cells up to the last that is not empty
    std::size_t words = 0;
    std::size_t typed = 0;

    CellKind kind(std::size_t i) const { return i < kinds.size() ? kinds[i] : CellKind::empty; }
};

using SampleRows = std::vector<SampleRow>;

// Leaves out blank lines, and the comments that may come before a table. A line that cannot be
// split is one word.
SampleRows sample_rows(std::string_view text, Separator separator, const TextOptions& options);

// The first row from `row` on with a number or a time, or else the number of rows.
std::size_t next_typed(const SampleRows& rows, std::size_t row);

// What most of a column's values are, from row `first` on: a word if they are mixed, and empty if
// there are none.
CellKind column_kind(const SampleRows& rows, std::size_t first, std::size_t column);

// Lines such as ----+---- and |:--|--:|.
bool is_ruler(const SampleRow& row);

// Nothing but dashes and empty cells, and at least one dash.
bool is_dashes(const SampleRow& row);

// Whether they have the same width. Empty cells at the end of either do not count.
bool fits(const SampleRow& header, const SampleRow& row);

bool has_word_above_typed(const SampleRow& upper, const SampleRow& lower);

} // namespace windrow::io
