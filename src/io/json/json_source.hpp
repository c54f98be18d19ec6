// Tells JSON from other text, and brings it to one object a line.
#pragma once

#include "src/io/files/source.hpp"

namespace windrow::io {

// `items` are objects in an array, or objects that each take several lines.
enum class JsonShape { none, lines, items };

// By the first characters of UTF-8 text, or by a line soon after them.
JsonShape json_shape(Source& text);

// The items that that has found, with a line each.
Source item_lines(Source text);

} // namespace windrow::io
