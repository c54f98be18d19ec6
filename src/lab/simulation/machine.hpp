// A machine that can be simulated: its workers, its links and how long tasks take on it.
#pragma once

#include "src/lab/task_times.hpp"
#include "src/runtime/profile.hpp"

namespace windrow::lab::simulation {

// Speeds are in bytes a second.
struct Machine {
    std::string name = {};
    std::string description = {};
    std::string assumed = {}; // which of its figures nobody has measured
    int cores = 0;            // each GPU's worker takes one
    int gpus = 0;
    std::int64_t gpu_bytes = 0;
    runtime::Links link = {}; // of each GPU
    double latency = 0;       // seconds
    double host_memory = 0;   // the most that all links carry together
    double between_gpus = 0;  // each way of each pair
    TaskTimes times = {};

    runtime::Links links_of(int used_gpus) const;
    auto members() {
        return std::tie(name, description, assumed, cores, gpus, gpu_bytes, link, latency,
                        host_memory, between_gpus, times);
    }
};

std::vector<Machine> known_machines();
// One of those, or the one in a .json file. Throws a usage Failure if there is none.
Machine machine_named(const std::string& name);

// The one that StarPU is running on, without times.
Machine this_machine();

std::string machine_json(const Machine& machine);

} // namespace windrow::lab::simulation
