// Writes how a job has ended into a handle of the program's.
#pragma once

#include "src/api/plans.hpp"

namespace windrow::api {

// Submits a job of any kind, and seals it with the callback that it is given.
using SubmitJob = std::function<std::shared_ptr<engine::Submission>(engine::Submission::Callback)>;

// Throws unless `outcome` can take a windrow_outcome, and is none of the columns' handles.
void check_outcome(starpu_data_handle_t outcome, const std::vector<engine::HandleColumn>& columns);

// Submits the job, and returns a submission that ends as it does, once it has written `outcome`.
// That handle stays acquired until then, so later tasks wait for it.
std::shared_ptr<engine::Submission>
submit_with_outcome(const SubmitJob& submit, starpu_data_handle_t outcome,
                    const std::shared_ptr<std::int64_t>& result_rows,
                    const engine::Placement& placement, engine::Submission::Callback when_done);

} // namespace windrow::api
