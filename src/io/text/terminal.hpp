// Text as a terminal shows it.
#pragma once

#include <string>

namespace windrow::io {

struct Displayed {
    std::string text;
    std::size_t width = 0; // in columns of a terminal
};

// Escapes whatever would move the cursor, turn the text around or not show at all. Beyond
// `most_width`, it ends in dots.
Displayed displayed(std::string_view utf8, std::size_t most_width = SIZE_MAX);

} // namespace windrow::io
