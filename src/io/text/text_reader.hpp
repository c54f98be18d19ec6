// Reads CSV and TSV. Blocks of whole records are parsed in parallel tasks.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

std::unique_ptr<Reader> text_reader(Source source, const ReadOptions& options);

} // namespace windrow::io
