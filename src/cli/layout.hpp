// The input of reduce, rolling and bucket, and which columns their output has.
#pragma once

#include "src/cli/options.hpp"
#include "src/engine/plan.hpp"
#include "src/io/writer.hpp"

namespace windrow::cli {

// `awaited`: someone may be waiting for results while the input goes on. `guessed` is as in
// io::ReadOptions.
io::Input open_input(const AggregateOptions& options, bool awaited, bool* guessed = nullptr);

// `query`, with the ticks that the input's times count, and their zone.
engine::Query timed_query(engine::Query query, const io::Input& input);

// The input's values, as the engine takes them.
engine::Columns stream_columns(const engine::Query& query, const io::Input& input);

// How many of the output's columns are computed.
std::size_t result_count(const engine::Query& query, const engine::Columns& columns);

// The input's columns that come first, then a bucket's start and end, then the results.
std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const io::Input& input);

} // namespace windrow::cli
