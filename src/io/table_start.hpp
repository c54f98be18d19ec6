// Tells the title, the header, the units and the data among the first rows of a text file.
#pragma once

#include "src/io/sample_rows.hpp"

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

// `rows` is not empty.
TableStart find_table_start(const std::vector<SampleRow>& rows, const TextOptions& options);

// What nearly all of a column's values are, from row `first` on: a word if they are mixed, and
// empty if there are none.
CellKind column_kind(const std::vector<SampleRow>& rows, std::size_t first, std::size_t column);

} // namespace windrow::io
