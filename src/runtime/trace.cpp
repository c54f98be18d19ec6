#include "src/runtime/trace.hpp"

#include <atomic>
#include <mutex>

#include <starpu.h>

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

} // namespace

Trace::Trace() {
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

void trace_current_task() {
    starpu_task* const task = recording().on ? starpu_task_get_current() : nullptr;
    if (starpu_profiling_task_info* const info = task != nullptr ? task->profiling_info : nullptr) {
        const auto micros = starpu_timing_timespec_to_us;
        const std::lock_guard lock(recording().mutex);
        recording().tasks.push_back({task->cl->name, info->workerid,
                                     micros(&info->acquire_data_start_time),
                                     micros(&info->acquire_data_end_time),
                                     micros(&info->start_time), micros(&info->end_time)});
    }
}

} // namespace windrow::runtime
