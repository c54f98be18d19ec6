// Writes a double in the shortest form that reads back to the same bits.
#pragma once

#include <cstddef>

namespace windrow::io {

constexpr std::size_t shortest_room = 48;

// Gives the text of fmt's "{}", and returns its end. It may overwrite `shortest_room` bytes.
char* write_shortest(char* to, double value);

} // namespace windrow::io
