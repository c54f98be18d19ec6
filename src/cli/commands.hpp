// The commands. Each throws a Failure when it cannot do its job.
#pragma once

#include "src/cli/options.hpp"

namespace windrow::cli {

void run(AggregateOptions options);
void run(const DescribeOptions& options);
void run(GenerateOptions options);
void run(const InfoOptions& options);

} // namespace windrow::cli
