// reduce, rolling and bucket, on one of several ranks.
#pragma once

#include "src/cli/options.hpp"
#include "src/mpi/world.hpp"

namespace windrow::mpi {

void run(const World& world, cli::AggregateOptions options);

} // namespace windrow::mpi
