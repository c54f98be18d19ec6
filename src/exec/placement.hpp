// Where tasks may run, and where they did.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <starpu.h>

#include "src/runtime/runtime.hpp"

namespace windrow::engine {

// What aggregation tasks did. Times need StarPU's profiling to be on.
struct Tally {
    std::atomic<std::int64_t> cpu_tasks = 0;
    std::atomic<std::int64_t> cuda_tasks = 0;
    std::atomic<std::int64_t> predicted_tasks = 0; // placed with a calibrated performance model
    std::atomic<std::int64_t> nanoseconds = 0;

    // From the callback of a task.
    void count_current_task();
    bool all_predicted() const { return predicted_tasks == cpu_tasks + cuda_tasks; }
};

// Where and how tasks run.
struct Placement {
    runtime::Device device = runtime::Device::automatic;
    std::optional<unsigned> context; // a scheduling context; default: the current one
    int priority = STARPU_DEFAULT_PRIO;
    Tally* tally = nullptr;
    // A task that finds any of its input on a GPU runs on one, whatever the policy would prefer.
    bool stay_on_gpu = false;
    // Once this is set, tasks do nothing, and every submission that ends has failed.
    const volatile int* cancel = nullptr;

    // True when a CUDA worker might get a task.
    bool allows_cuda() const;
    // The same, or a simulated one might.
    bool cuts_for_gpu() const { return allows_cuda() || runtime::AssumedWorkers::have_gpu(); }
    bool has_worker(starpu_worker_archtype type) const;
    // For tasks that other threads will submit, which do not share this one's current context.
    Placement in_this_context() const;
};

} // namespace windrow::engine
