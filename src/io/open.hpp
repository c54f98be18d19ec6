// Finds out an input's format, and makes its reader.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

// "-" is standard input. `options.format` decides, then the extension, then the first bytes.
std::unique_ptr<Reader> open_reader(const std::string& path, ReadOptions options);

} // namespace windrow::io
