// Makes any text one field of a CSV or TSV file, and harmless in a spreadsheet.
#pragma once

#include <string_view>

namespace windrow::io {

constexpr std::size_t longest_field(std::string_view text) { return 2 * text.size() + 3; }

// `to` must have room for longest_field(text) bytes. Returns the end of the field.
char* write_field(char* to, std::string_view text, char delimiter);

} // namespace windrow::io
