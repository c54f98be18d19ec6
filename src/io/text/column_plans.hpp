// Chooses from a column's first rows how it is to be read.
#pragma once

#include "src/io/text/column_parser.hpp"

namespace windrow::io {

// `unit` is that of --time-unit.
TimeStyle time_style(const ColumnCells& sample, const TextOptions& options,
                     std::optional<std::int64_t> unit);

// Numbers, times or text: what a copy holds in a format with types.
ColumnPlan::Form typed_form(const ColumnCells& sample, const TextOptions& options, bool numeric);

} // namespace windrow::io
