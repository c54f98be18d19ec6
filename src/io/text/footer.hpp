// The rows at the end of a text file that are not data: empty ones, totals and notes.
#pragma once

#include "src/io/text/dialect.hpp"

namespace windrow::io {

// True for a label such as "Total", followed by nothing but numbers.
bool is_total(const std::vector<Cell>& cells, const Dialect& dialect);

struct Footer {
    std::size_t start;           // the length of the text, if there is none
    std::string_view first_note; // the first line of it that is neither empty nor a comment
};

// What would be the footer if the input ended with `text`, which is whole records.
Footer find_footer(std::string_view text, const Dialect& dialect);

} // namespace windrow::io
