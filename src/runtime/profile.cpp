#include "src/runtime/profile.hpp"

#include "src/runtime/nodes.hpp"

namespace windrow::runtime {

std::vector<TracedWorker> traced_workers() {
    std::vector<TracedWorker> workers;
    int cpus = 0;
    int gpus = 0;
    for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
        const bool is_gpu = starpu_worker_get_type(worker) != STARPU_CPU_WORKER;
        workers.push_back(
            {is_gpu ? "CUDA " + std::to_string(gpus++) : "CPU " + std::to_string(cpus++), is_gpu});
    }
    return workers;
}

void read_profile(starpu_task& task, Activity& to) {
    starpu_profiling_task_info* const info = task.profiling_info;
    if (info == nullptr) {
        return;
    }
    const auto micros = starpu_timing_timespec_to_us;
    to.worker = info->workerid;
    to.fetch_start = micros(&info->acquire_data_start_time);
    to.fetch_end = micros(&info->acquire_data_end_time);
    to.start = micros(&info->start_time);
    to.end = micros(&info->end_time);
    if (starpu_combined_worker_get_size() > 1) {
        int count = 0;
        int* members = nullptr;
        starpu_combined_worker_get_description(starpu_combined_worker_get_id(), &count, &members);
        to.helpers.assign(members, members + count);
        std::erase(to.helpers, to.worker);
    }
}

Traffic take_traffic() {
    Traffic traffic;
    for (int bus = 0; bus < starpu_bus_get_count(); ++bus) {
        starpu_profiling_bus_info info{};
        starpu_bus_get_profiling_info(bus, &info);
        traffic.to_gpu += is_gpu(starpu_bus_get_dst(bus)) ? info.transferred_bytes : 0;
        traffic.from_gpu += is_gpu(starpu_bus_get_src(bus)) ? info.transferred_bytes : 0;
    }
    return traffic;
}

Links measured_links() {
    Links links;
    for (const unsigned node : gpu_nodes()) {
        links.to_gpus += starpu_transfer_bandwidth(STARPU_MAIN_RAM, node) * 1e6;
        links.from_gpus += starpu_transfer_bandwidth(node, STARPU_MAIN_RAM) * 1e6;
    }
    links.both_ways = links.to_gpus + links.from_gpus;
    return links;
}

} // namespace windrow::runtime
