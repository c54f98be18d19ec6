// Which columns the output of reduce, rolling and bucket has.
#pragma once

#include "src/cli/options.hpp"
#include "src/engine/plan.hpp"
#include "src/io/writer.hpp"

namespace windrow::cli {

// The input's values, as the engine takes them.
engine::Columns stream_columns(const engine::Query& query, const io::Input& input);

// The input's columns that come first, then a bucket's start and end, then the results.
std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const io::Input& input);

} // namespace windrow::cli
