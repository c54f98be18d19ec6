// Looks at single cells of a column.
#pragma once

#include "src/runtime/array.hpp"

namespace windrow::io {

constexpr std::size_t longest_number = 24; // in print: "-2.2250738585072014e-308"

inline bool is_present(const Array& column, std::int64_t row) {
    return !column.valid || column.validity()[row] != 0;
}

// For a row that is present.
inline std::string_view text_at(const Array& column, std::int64_t row) {
    return (*column.strings)[column.as<std::uint32_t>()[row]];
}

} // namespace windrow::io
