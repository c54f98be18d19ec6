// Runs a plan on another program's vector handles, between that program's own tasks.
#pragma once

#include "src/engine/chunks.hpp"

namespace windrow::engine {

// Submits every task without blocking, and returns them sealed. `results` has a column for each
// aggregate, in chunks of any sizes. A `partition_rows` of 0 follows where the rows are.
// Handles are checked before any task is submitted. If this throws, `when_done` is never called.
std::shared_ptr<Submission> submit_on_handles(const Plan& plan, const HandleColumn& input,
                                              const std::vector<HandleColumn>& results,
                                              Placement placement, std::int64_t partition_rows,
                                              Submission::Callback when_done = {});

} // namespace windrow::engine
