// Makes any text one field of a CSV or TSV file that is harmless in a spreadsheet, and reads back
// as it was.
#pragma once

#include <string>
#include <string_view>

namespace windrow::io {

constexpr std::size_t longest_field(std::string_view text) { return 2 * text.size() + 3; }

// `to` must have room for longest_field(text) bytes. Returns the end of the field. `in_row` is
// false for a column's name.
char* write_field(char* to, std::string_view text, char delimiter, bool in_row = true);

// Whether write_field could have given a field that holds `text`.
bool is_own_field(std::string_view text, bool quoted, char delimiter, bool in_row);

// Without the ' that write_field puts before a formula, if the field is `own`.
std::string unguarded(std::string text, bool own);

} // namespace windrow::io
