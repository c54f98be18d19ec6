// Runs a plan with sections over a table whose rows are all in host memory, and have no text.
#pragma once

#include "src/exec/stream.hpp"

namespace windrow::engine {

// As submit_whole_table.
void submit_whole_sections(const SharedPlan& plan, const std::vector<Batch>& batches,
                           const StreamOptions& options, Stream::Sink sink, std::int64_t* delivered,
                           Submission& submission);

} // namespace windrow::engine
