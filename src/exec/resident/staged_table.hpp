// A table in the caller's arrays that a GPU takes whole. Those are not pinned, so the cores move
// their rows through a ring of buffers that are, while the GPU copies others.
#pragma once

#include "src/exec/stream.hpp"

namespace windrow::engine {

// Waits for the tasks, and returns the number of result rows. `results` begin with the labels.
// Returns nothing if the table is better left to a TableGraph, or needs one.
std::optional<std::int64_t> compute_staged(const SharedPlan& plan, const Tables& tables,
                                           const Batch& results, const Placement& placement);

} // namespace windrow::engine
