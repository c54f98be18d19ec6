// Submits the tasks of a recording to a simulated StarPU, each when all that it follows has ended.
#pragma once

#include "src/lab/simulation/replay.hpp"

namespace windrow::sim {

// Once in a process, after StarPU has started. Calls `on_progress` whenever an activity ends.
lab::simulation::Replayed play(const lab::simulation::Recording& recording,
                               const std::function<void()>& on_progress);

} // namespace windrow::sim
