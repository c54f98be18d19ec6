// Runs a plan on another program's vector handles, between that program's own tasks.
#pragma once

#include "src/exec/handles/chunks.hpp"

namespace windrow::engine {

// Submits every task without blocking, and returns them sealed. `partition_rows`, or a size chosen
// for 0, applies to rows in host memory. Handles are checked before any task is submitted. If this
// throws, `when_done` is never called. `result_rows` gets the length of the results.
std::shared_ptr<Submission> submit_on_handles(const std::vector<HandleWork>& work,
                                              const Placement& placement,
                                              std::int64_t partition_rows,
                                              Submission::Callback when_done = {},
                                              std::int64_t* result_rows = nullptr);

} // namespace windrow::engine
