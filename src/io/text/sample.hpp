// The first rows of a text file under one guess at its separator, and where a table starts in them.
#pragma once

#include "src/io/text/cell_kind.hpp"
#include "src/io/text/records.hpp"

namespace windrow::io {

struct SampleRow : Record {
    std::int64_t line = 0;
    std::vector<CellKind> kinds = {};
    std::string_view comment = {}; // the one directly above, if any
    bool after_gap = false;        // a blank line or an empty row is above it
    std::size_t used = 0;          // cells up to the last that is not empty
    std::size_t words = 0;
    std::size_t typed = 0;

    CellKind kind(std::size_t i) const { return i < kinds.size() ? kinds[i] : CellKind::empty; }
    std::string quoted() const { return shown(text.substr(0, text.find_first_of("\r\n"))); }
};

// Positions among the sample's rows.
struct Head {
    std::size_t top = 0;  // the header, or else the first row of data; titles come before
    std::size_t data = 0; // rows of units lie between the header and this one
    std::optional<std::size_t> first_typed = {}; // the first row of data with a number or a time
    bool has_header = false;
    bool row_names = false;              // the rows start with a field that the header lacks
    bool fits = false;                   // the header suits the width of `first_typed`
    std::optional<TextError> doubt = {}; // asks the user to choose between two readings
};

struct Sample {
    // Leaves out blank lines and what can only be a comment, and the rows of --footer if `text` is
    // `whole`: the rest of the file, from line `line` on. A line that cannot be split is one word.
    Sample(std::string_view text, std::int64_t line, bool whole, Separator separator,
           const TextOptions& options);

    // The first row from `row` on with a number or a time, or else the number of rows.
    std::size_t next_typed(std::size_t row) const;
    // What most of a column's values are from row `first` on: a word if they are mixed, and empty
    // if there are none.
    CellKind column_kind(std::size_t column, std::size_t first) const;
    std::span<const SampleRow> from(std::size_t row) const { return std::span(rows).subspan(row); }

    const SampleRow& operator[](std::size_t row) const { return rows[row]; }
    std::size_t size() const { return rows.size(); }

    const TextOptions& options;
    Separator separator;
    std::vector<SampleRow> rows;
    bool complete = false; // no row follows
};

// The sample has rows.
Head find_head(const Sample& in);

} // namespace windrow::io
