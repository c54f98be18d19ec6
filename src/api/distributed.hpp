// Jobs on handles that a host's StarPU-MPI has spread over its ranks, all of which submit them.
#pragma once

#include "src/api/tables.hpp"

namespace windrow::api {

// Whether another rank owns any of these.
bool is_distributed(const std::vector<engine::HandleColumn>& columns);

// As submit_columns, for this rank's part of the job.
std::shared_ptr<engine::Submission>
submit_distributed(const windrow_plan& plan, const std::vector<engine::HandleColumn>& inputs,
                   const std::vector<engine::HandleColumn>& results, const Options& options,
                   const std::shared_ptr<std::int64_t>& result_rows,
                   engine::Submission::Callback when_done);

} // namespace windrow::api
