// The input of reduce, rolling and bucket, and which columns their output has.
#pragma once

#include "src/cli/options.hpp"
#include "src/io/writer.hpp"
#include "src/plan/plan.hpp"

namespace windrow::cli {

// `awaited`: someone may be waiting for results while the input goes on. `guessed` is as in
// io::ReadOptions.
io::Input open_input(const AggregateOptions& options, bool awaited, bool* guessed = nullptr);
// The same for the table of --at.
io::Input open_at(const AggregateOptions& options, bool awaited, bool* guessed);

// The query, bound to the values and the time of the input, and of that table if there is one.
engine::SharedPlan plan_for(engine::Query query, const io::Input& input,
                            const io::Input* at = nullptr);

// The columns of `input`, which is any table of --at, that come first, then a bucket's start and
// end, then the results.
std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const engine::Plan& plan, const io::Input& input);

} // namespace windrow::cli
