// Whole tables, on arrays and on handles.
#pragma once

#include "src/api/plans.hpp"
#include "src/exec/resident/host_column.hpp"

namespace windrow::api {

using engine::no_room;
using engine::run_tasks;

// Runs `plan` over all rows, in any order of time. `inputs` are in the plan's `order`. Workers may
// call `sink`, in any order.
void run_whole(const windrow_plan& plan, const engine::Tables& inputs,
               const engine::StreamOptions& setup, const engine::Stream::Sink& sink,
               std::int64_t& result_rows);
// The same into arrays. Sets `result_rows` also when it then throws because the results do not fit.
void compute_into(const windrow_plan& plan, const engine::Tables& inputs, const Batch& results,
                  engine::StreamOptions setup, std::int64_t& result_rows);

// Throws for handles that cannot be used. The inputs come in the plan's `order`.
engine::CheckedWork checked_table(const windrow_plan& plan,
                                  const std::vector<engine::HandleColumn>& inputs,
                                  const std::vector<engine::HandleColumn>& results);

// For a plan without stages.
std::vector<engine::HandleWork> work_of(const windrow_plan& plan,
                                        const std::vector<engine::HandleColumn>& inputs,
                                        std::vector<engine::HandleColumn> results);

// As compute_into without waiting, once the tasks that use these handles are done.
std::shared_ptr<engine::Submission> submit_columns(const windrow_plan& plan,
                                                   const std::vector<engine::HandleColumn>& inputs,
                                                   const std::vector<engine::HandleColumn>& results,
                                                   const Options& options,
                                                   const std::shared_ptr<std::int64_t>& result_rows,
                                                   engine::Submission::Callback when_done);

} // namespace windrow::api
