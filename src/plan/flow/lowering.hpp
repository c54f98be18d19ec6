// Resolves the names and the windows of a query.
#pragma once

#include "src/plan/flow/flow.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// Throws a usage Failure that points at a mistake. Gives nothing for a query that measures and
// `then` answer as it is written. The result refers to `query`.
std::optional<Flow> lower(const Query& query, const Columns& columns,
                          const Surroundings& surroundings, const OtherTable* at);

} // namespace windrow::engine
