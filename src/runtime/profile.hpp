// What StarPU's own profiling knows about workers, tasks and the bus.
#pragma once

#include <starpu.h>

#include "src/runtime/schedule.hpp"

namespace windrow::runtime {

std::vector<TracedWorker> traced_workers();

// For a task's callback: notes where and when it ran.
void read_profile(starpu_task& task, Activity& to);

// In bytes.
struct Traffic {
    std::int64_t to_gpu = 0;
    std::int64_t from_gpu = 0;
};

// What StarPU has copied since the last call, or since profiling was turned on.
Traffic take_traffic();

// Bytes a second between the host and all GPUs together.
struct Links {
    double to_gpus = 0;
    double from_gpus = 0;
    double both_ways = 0;
};

// As StarPU measured each by itself, at its first start.
Links measured_links();

} // namespace windrow::runtime
