// Works out from the start of a text file how it is laid out.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

struct Dialect {
    char delimiter = ',';
    std::vector<std::string> names;
    std::size_t header_bytes = 0;
    std::int64_t header_lines = 0;
};

// `sample` is the start of the file, up to the end of a line. Throws TextError.
Dialect detect_dialect(std::string_view sample, const ReadOptions& options);

} // namespace windrow::io
