// Records when and where each task ran, from StarPU's own profiling.
#pragma once

#include <vector>

namespace windrow::runtime {

// Times are in microseconds since StarPU started.
struct TracedTask {
    const char* name; // of its codelet
    int worker;
    double fetch_start; // when the worker began to wait for its data
    double fetch_end;
    double start;
    double end;
};

// Records tasks while it lives. There can be one at a time, and StarPU must be running.
class Trace {
public:
    Trace();
    ~Trace();
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;

    // In the order in which they ended.
    std::vector<TracedTask> tasks() const;
};

// For a task's callback.
void trace_current_task();

} // namespace windrow::runtime
