// Reads NPY and raw files.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

std::unique_ptr<Reader> npy_reader(Source source, const ReadOptions& options);
// Little-endian values of one type, and nothing else.
std::unique_ptr<Reader> raw_reader(Source source, Type type, const ReadOptions& options);

} // namespace windrow::io
