// Character encodings.
#pragma once

#include "src/io/files/source.hpp"

namespace windrow::io {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// `source` without its byte order mark, and turned into UTF-8 if it is UTF-16 or UTF-32.
Source narrowed(Source source);

bool is_utf8(std::string_view text);

// Text that is not valid UTF-8 is taken for Windows-1252.
std::string as_utf8(std::string_view text);

// Throws a Failure unless `start`, with which `file` begins, looks like text.
void require_text(std::string_view start, const std::string& file);

} // namespace windrow::io
