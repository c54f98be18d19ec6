// Runs a plan over a table whose rows are all in host memory, in any order of time.
#pragma once

#include "src/exec/stream.hpp"

namespace windrow::engine {

// Submits the first tasks, whose callbacks submit the others, into `submission`. The batches are as
// a stream takes them, and must stay unchanged until it is done. Workers call `sink`, several at
// once. All of the first `*delivered` results have gone there, whether or not it fails.
void submit_whole_table(const SharedPlan& plan, const Tables& tables, const StreamOptions& options,
                        Stream::Sink sink, std::int64_t* delivered, Submission& submission);

} // namespace windrow::engine
