// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include "src/io/files/source.hpp"
#include "src/io/npy/binary_layout.hpp"

namespace windrow::io {

// True if the input starts as an NPY file does.
bool looks_like_npy(Source& source);

// Consumes the header. Throws a data Failure if it is damaged or describes no table.
BinaryLayout read_npy_header(Source& source);

// A header for a plain array if there is one field, else for a structured one. Its length does not
// depend on the number of rows or on the fields' kinds.
std::string npy_header(const std::vector<BinaryField>& fields, std::int64_t rows);

} // namespace windrow::io
