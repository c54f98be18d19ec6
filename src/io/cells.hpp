// Looks at single cells of a column.
#pragma once

#include "src/runtime/array.hpp"

namespace windrow::io {

inline bool is_present(const Array& column, std::int64_t row) {
    return !column.valid || column.validity()[row] != 0;
}

// For a row that is present.
inline std::string_view text_at(const Array& column, std::int64_t row) {
    return (*column.strings)[column.as<std::uint32_t>()[row]];
}

} // namespace windrow::io
