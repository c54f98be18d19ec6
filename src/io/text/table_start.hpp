// Finds where the titles of a text file end and its table starts.
#pragma once

#include "src/io/text/table_head.hpp"

namespace windrow::io {

// `rows` is not empty.
TableStart find_table_start(const SampleRows& rows, const TextOptions& options);

} // namespace windrow::io
