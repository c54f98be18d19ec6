// Has windrow-sim run a recorded task graph on a machine that is not there.
#pragma once

#include <chrono>
#include <filesystem>

#include "src/lab/simulation/machine.hpp"
#include "src/lab/simulation/replay.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::lab::simulation {

// Nothing unless it stands beside this executable.
std::optional<std::filesystem::path> find_simulator();

struct Prediction : Replayed {
    double bound = 0;
    double assumed = 0; // the share of the tasks' time for which the machine has no measurement
};

// The simulator must be there. StarPU must not be running in this process.
Prediction simulate(const Machine& machine, runtime::Mix mix, const std::string& policy,
                    runtime::Schedule recorded, std::chrono::seconds timeout);

} // namespace windrow::lab::simulation
