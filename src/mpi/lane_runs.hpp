// Runs the windows of every lane: on the rank that has it, or on all that share its key.
#pragma once

#include "src/mpi/collector.hpp"
#include "src/mpi/dealing.hpp"

namespace windrow::mpi {

struct LaneWork {
    engine::SharedPlan plan; // bound for numbered rows, if it rolls and they are
    engine::StreamOptions setup;
    const Lanes& lanes;
    Hand& input;
    Hand& at;
};

// All ranks call it. Returns the rows of a partition.
std::int64_t run_lanes(Crew& crew, const LaneWork& work, Collector& collector);

} // namespace windrow::mpi
