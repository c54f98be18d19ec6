// The machine, and how much of it this process may use.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace windrow::runtime {

struct Topology {
    std::string cpu_model;
    int packages = 0;
    int numa_nodes = 0;
    int cores = 0;
    int hardware_threads = 0;
    int usable_cores = 1; // after the affinity mask and the cgroup's CPU quota
    std::array<std::uint64_t, 3> cache_bytes{}; // one L1 data, L2 and L3 cache; 0 when unknown
    std::uint64_t memory_bytes = 0;
    std::uint64_t usable_memory_bytes = 0; // after the cgroups' limits
    int nvidia_gpus = 0; // as the driver lists them, whether or not this build can use them
};

// Discovered with hwloc on the first call.
const Topology& topology();

// Leaves the rest to other processes of the same run. Call it before any other thread runs.
void keep_to(int cores, std::uint64_t memory_bytes, int gpus);

} // namespace windrow::runtime
