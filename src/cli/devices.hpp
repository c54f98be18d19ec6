// --device auto: starts the GPUs only for work that pays for that.
#pragma once

#include "src/cli/options.hpp"

namespace windrow::cli {

// For one of some `processes` that share the rows.
runtime::Workers workers_for(const AggregateOptions& options, int processes = 1);

} // namespace windrow::cli
