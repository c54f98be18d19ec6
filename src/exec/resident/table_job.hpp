// Runs a plan with keys, a time or `then` on another program's handles. Its tasks submit further
// ones, so it acquires the handles, in their turn, until the last of those is done.
#pragma once

#include "src/exec/handles/chunks.hpp"
#include "src/exec/stream.hpp"

namespace windrow::engine {

// The inputs are as a stream takes them, followed by those of any other table, and the results
// begin with any labels. Does not block, and returns the tasks sealed. `result_rows` is final when
// they are done, and the results are missing from there on.
std::shared_ptr<Submission>
submit_table_job(const SharedPlan& plan, const std::vector<Chunks>& inputs,
                 const std::vector<Chunks>& results, StreamOptions options,
                 std::shared_ptr<std::int64_t> result_rows, Submission::Callback when_done = {});

} // namespace windrow::engine
