#include "src/exec/placement.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace windrow::engine {

void Tally::count_current_task() {
    starpu_task* const task = starpu_task_get_current();
    const bool on_cuda = starpu_worker_get_type(starpu_worker_get_id()) == STARPU_CUDA_WORKER;
    ++(on_cuda ? cuda_tasks : cpu_tasks);
    predicted_tasks += task->predicted > 0 ? 1 : 0;
    if (starpu_profiling_task_info* const info = task->profiling_info) {
        const double micros = starpu_timing_timespec_delay_us(&info->start_time, &info->end_time);
        nanoseconds += std::llround(micros * 1e3);
    }
}

bool Placement::allows_cuda() const {
    return device != runtime::Device::cpu && runtime::cuda_workers() > 0 &&
           has_worker(STARPU_CUDA_WORKER);
}

bool Placement::has_worker(starpu_worker_archtype type) const {
    int* workers = nullptr;
    const unsigned count =
        starpu_sched_ctx_get_workers_list(in_this_context().context.value_or(0), &workers);
    const bool found = std::any_of(workers, workers + count, [&](int worker) {
        return starpu_worker_get_type(worker) == type;
    });
    std::free(workers);
    return found;
}

Placement Placement::in_this_context() const {
    Placement own = *this;
    if (const unsigned current = starpu_sched_ctx_get_context();
        !context && current < STARPU_NMAX_SCHED_CTXS) {
        own.context = current;
    }
    return own;
}

} // namespace windrow::engine
