#include "src/runtime/topology.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include <hwloc.h>

#include "src/runtime/affinity.hpp"

namespace windrow::runtime {
namespace {

namespace fs = std::filesystem;

// Reads numbers alike in any global locale.
std::ifstream numbers_in(const fs::path& path) {
    std::ifstream file(path);
    file.imbue(std::locale::classic());
    return file;
}

// The folders of this process's cgroup and its ancestors, for one controller.
std::vector<fs::path> control_groups(const std::string& controller) {
    std::vector<fs::path> folders;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const bool unified = line.starts_with("0::");
        if (!unified && line.find(controller + ",") == std::string::npos &&
            line.find(controller + ":") == std::string::npos) {
            continue;
        }
        const fs::path root = "/sys/fs/cgroup/" + (unified ? "" : controller);
        fs::path group =
            fs::path(line.substr(line.find(':', line.find(':') + 1) + 1)).relative_path();
        for (bool top = false; !top; group = group.parent_path()) {
            top = group.empty();
            folders.push_back(root / group);
        }
    }
    return folders;
}

// The tightest CPU quota, in cores. Each version of cgroups has only its own files.
int quota_cores() {
    int cores = INT_MAX;
    for (const fs::path& group : control_groups("cpu")) {
        double quota = 0;
        double period = 0;
        numbers_in(group / "cpu.max") >> quota >> period;
        numbers_in(group / "cpu.cfs_quota_us") >> quota;
        numbers_in(group / "cpu.cfs_period_us") >> period;
        if (quota > 0 && period > 0) {
            cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
        }
    }
    return cores;
}

std::uint64_t usable_memory() {
    auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    for (const fs::path& group : control_groups("memory")) {
        // Beyond memory.high, the kernel slows the process to a crawl.
        for (const char* const file : {"memory.high", "memory.max", "memory.limit_in_bytes"}) {
            std::uint64_t limit = 0;
            numbers_in(group / file) >> limit;
            bytes = limit > 0 ? std::min(bytes, limit) : bytes;
        }
    }
    return bytes;
}

// Counts /dev/nvidia0, /dev/nvidia1, ... Asking CUDA would take a large part of a second.
int count_nvidia_gpus() {
    int count = 0;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator("/dev", ignored)) {
        const std::string name = entry.path().filename();
        count += name.starts_with("nvidia") && std::isdigit(name[6]) != 0 ? 1 : 0;
    }
    return count;
}

int cores_in_affinity_mask(hwloc_topology_t machine) {
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    int count = 0;
    if (hwloc_get_cpubind(machine, mask, HWLOC_CPUBIND_PROCESS) == 0) {
        for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_covering_cpuset_by_type(
                                              machine, mask, HWLOC_OBJ_CORE, core)) != nullptr;) {
            ++count;
        }
    }
    hwloc_bitmap_free(mask);
    return count;
}

void describe(hwloc_topology_t machine, Topology& found) {
    found.packages = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE);
    found.numa_nodes = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE);
    found.cores = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_CORE);
    found.hardware_threads = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PU);
    found.memory_bytes = hwloc_get_root_obj(machine)->total_memory;
    found.usable_cores = cores_in_affinity_mask(machine);
    if (hwloc_obj_t package = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0)) {
        const char* const model = hwloc_obj_get_info_by_name(package, "CPUModel");
        found.cpu_model = model != nullptr ? model : "";
    }
    constexpr std::array caches{HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE};
    for (std::size_t level = 0; level < caches.size(); ++level) {
        if (hwloc_obj_t cache = hwloc_get_obj_by_type(machine, caches[level], 0)) {
            found.cache_bytes[level] = cache->attr->cache.size;
        }
    }
}

Topology discover() {
    Topology found;
    found.usable_cores = 0;
    const Untied untied;
    // Never destroyed. The last one to go unloads hwloc's plug-ins, and when a fork stops StarPU,
    // unloading would wait for a lock that the fork holds (glibc before 2.36).
    static hwloc_topology_t machine = nullptr;
    if (hwloc_topology_init(&machine) == 0 && hwloc_topology_load(machine) == 0) {
        describe(machine, found);
    }
    if (found.usable_cores <= 0) {
        found.usable_cores = static_cast<int>(std::thread::hardware_concurrency());
    }
    found.usable_cores = std::max(1, std::min(found.usable_cores, quota_cores()));
    found.usable_memory_bytes = usable_memory();
    found.nvidia_gpus = count_nvidia_gpus();
    return found;
}

Topology& known_topology() {
    static Topology found = discover();
    return found;
}

} // namespace

const Topology& topology() { return known_topology(); }

void keep_to(int cores, std::uint64_t memory_bytes, int gpus) {
    Topology& machine = known_topology();
    machine.usable_cores = cores;
    machine.usable_memory_bytes = memory_bytes;
    machine.nvidia_gpus = gpus;
}

} // namespace windrow::runtime
