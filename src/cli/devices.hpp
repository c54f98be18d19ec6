// --device auto: starts the GPUs only for work that pays for that.
#pragma once

#include "src/cli/options.hpp"

namespace windrow::cli {

runtime::Workers workers_for(const AggregateOptions& options);

} // namespace windrow::cli
