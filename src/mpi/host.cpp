#include "src/mpi/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <fmt/ranges.h>

#include "src/runtime/topology.hpp"

namespace windrow::mpi {
namespace {

std::string variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

// What the launcher has given to one rank.
struct Grant {
    int rank;
    cpu_set_t cores;
    std::size_t gpus; // a hash of their list
};

// This rank among those that were given the same thing.
struct Turn {
    int place = 0;
    int of = 0;
};

Turn turn_among(const std::vector<Grant>& grants, int rank,
                const std::function<bool(const Grant&)>& shares) {
    Turn turn;
    for (const Grant& other : grants) {
        if (other.rank == rank || shares(other)) {
            turn.place += other.rank < rank ? 1 : 0;
            ++turn.of;
        }
    }
    return turn;
}

std::vector<std::string> visible_gpus() {
    std::vector<std::string> gpus;
    if (const char* const listed = std::getenv("CUDA_VISIBLE_DEVICES")) {
        std::istringstream list(listed);
        for (std::string gpu; std::getline(list, gpu, ',');) {
            gpus.push_back(gpu);
        }
        return gpus;
    }
    while (std::ssize(gpus) < runtime::topology().nvidia_gpus) {
        gpus.push_back(std::to_string(gpus.size()));
    }
    return gpus;
}

// With more ranks than GPUs, several get the same one.
int keep_own_gpus(const std::vector<std::string>& gpus, Turn turn) {
    if (gpus.size() < 2) {
        return std::min(static_cast<int>(gpus.size()), runtime::topology().nvidia_gpus);
    }
    std::vector<std::string> own;
    for (std::size_t i = turn.place % gpus.size(); i < gpus.size(); i += turn.of) {
        own.push_back(gpus[i]);
    }
    setenv("CUDA_VISIBLE_DEVICES", fmt::format("{}", fmt::join(own, ",")).c_str(), 1);
    return std::min(static_cast<int>(own.size()), runtime::topology().nvidia_gpus);
}

} // namespace

void undo_default_binding() {
    const std::string ranks = variable("OMPI_COMM_WORLD_SIZE");
    const auto choices = {"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list",
                          "OMPI_MCA_hwloc_base_cpu_set", "OMPI_MCA_rmaps_base_mapping_policy",
                          "OMPI_MCA_orte_rankfile"};
    cpu_set_t launchers{};
    if (variable("OMPI_MCA_orte_bound_at_launch") == "1" && (ranks == "1" || ranks == "2") &&
        std::ranges::all_of(choices, [](const char* name) { return variable(name).empty(); }) &&
        sched_getaffinity(getppid(), sizeof launchers, &launchers) == 0) {
        sched_setaffinity(0, sizeof launchers, &launchers);
    }
}

void share_host(const World& world) {
    const std::vector<std::string> gpus = visible_gpus();
    Grant own{world.rank(), {}, std::hash<std::string>()(variable("CUDA_VISIBLE_DEVICES"))};
    sched_getaffinity(0, sizeof own.cores, &own.cores);
    const std::vector<Grant> grants = world.gather_on_host(own);

    const Turn on_cores = turn_among(grants, own.rank, [&](const Grant& other) {
        cpu_set_t both{};
        CPU_AND(&both, &own.cores, &other.cores);
        return CPU_COUNT(&both) > 0;
    });
    const Turn on_gpus =
        turn_among(grants, own.rank, [&](const Grant& other) { return other.gpus == own.gpus; });
    const runtime::Topology& machine = runtime::topology();
    runtime::keep_to(std::max((machine.usable_cores + on_cores.place) / on_cores.of, 1),
                     machine.usable_memory_bytes / grants.size(), keep_own_gpus(gpus, on_gpus));
}

} // namespace windrow::mpi
