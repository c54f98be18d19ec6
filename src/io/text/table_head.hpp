// Tells the header and the units of a table from its data.
#pragma once

#include "src/io/text/sample_rows.hpp"

namespace windrow::io {

// Positions among the sample's rows.
struct TableStart {
    std::size_t top = 0;  // the header, or else the first row of data; titles come before
    std::size_t data = 0; // rows of units lie between the header and this one
    std::optional<std::size_t> first_typed = {}; // the first row of data with a number or a time
    bool has_header = false;
    bool fits = false;     // the header is as wide as `first_typed`
    bool doubtful = false; // the top row could as well be a header as data
};

// The table that starts at the row `top`.
TableStart table_at(const SampleRows& rows, std::size_t top, const TextOptions& options);

// The cells that look like kg, [m] or m/s.
std::size_t count_units(const SampleRow& row);

// Judges a row of words by the rows from `typed` on. One word among numbers may be a mistake in the
// data. Two are not, nor is a unit, nor a row without a time.
bool is_no_data(const SampleRows& rows, const SampleRow& row, std::size_t typed);

} // namespace windrow::io
