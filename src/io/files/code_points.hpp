// Between UTF-8 and the code points that NumPy's strings hold.
#pragma once

#include <string>
#include <string_view>

namespace windrow::io {

// Consumes one character of `text`, which is not empty. A byte that starts no valid UTF-8 sequence
// stands for itself, as in Latin-1.
char32_t take_code_point(std::string_view& text);

// What is no character becomes U+FFFD.
void append_code_point(std::string& utf8, char32_t point);

} // namespace windrow::io
