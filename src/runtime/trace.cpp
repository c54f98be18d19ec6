#include "src/runtime/trace.hpp"

#include <atomic>
#include <mutex>

#include <starpu.h>

#include "src/runtime/handle.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::runtime {
namespace {

struct Recording {
    std::atomic<bool> on = false;
    std::mutex mutex;
    std::vector<TracedTask> tasks;
};

Recording& recording() {
    static Recording instance;
    return instance;
}

std::vector<int> helpers_of(int worker) {
    std::vector<int> helpers;
    if (starpu_combined_worker_get_size() > 1) {
        int count = 0;
        int* members = nullptr;
        starpu_combined_worker_get_description(starpu_combined_worker_get_id(), &count, &members);
        helpers.assign(members, members + count);
        std::erase(helpers, worker);
    }
    return helpers;
}

} // namespace

Trace::Trace() : start_(starpu_timing_now()) {
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    const std::lock_guard lock(recording().mutex);
    recording().tasks.clear();
    recording().on = true;
}

Trace::~Trace() { recording().on = false; }

std::vector<TracedTask> Trace::tasks() const {
    const std::lock_guard lock(recording().mutex);
    return recording().tasks;
}

Schedule Trace::schedule() const {
    starpu_task_wait_for_all(); // a job's result is there before its callback has run
    const double end = starpu_timing_now();
    Schedule all{running_policy(), {}, tasks(), start_, end};
    int cpus = 0;
    int gpus = 0;
    for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
        const bool is_gpu = starpu_worker_get_type(worker) != STARPU_CPU_WORKER;
        all.workers.push_back(
            {is_gpu ? "CUDA " + std::to_string(gpus++) : "CPU " + std::to_string(cpus++), is_gpu});
    }
    return all;
}

void trace_current_task() {
    starpu_task* const task = recording().on ? starpu_task_get_current() : nullptr;
    if (starpu_profiling_task_info* const info = task != nullptr ? task->profiling_info : nullptr) {
        const auto micros = starpu_timing_timespec_to_us;
        const std::lock_guard lock(recording().mutex);
        recording().tasks.push_back(
            {task->cl->name, info->workerid, micros(&info->acquire_data_start_time),
             micros(&info->acquire_data_end_time), micros(&info->start_time),
             micros(&info->end_time), helpers_of(info->workerid)});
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

} // namespace windrow::runtime
