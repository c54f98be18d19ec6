// Records when and where each task ran, from StarPU's own profiling.
#pragma once

#include <cstdint>
#include <string>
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
    std::vector<int> helpers; // the other workers of a parallel task
};

struct TracedWorker {
    std::string name;
    bool is_gpu;
};

// All that a trace has seen. It outlives StarPU.
struct Schedule {
    std::string policy;
    std::vector<TracedWorker> workers; // by number
    std::vector<TracedTask> tasks;
    double start = 0;
    double end = 0;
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
    // Waits for every task first, so it is only for a runtime that we own.
    Schedule schedule() const;

private:
    double start_;
};

// For a task's callback.
void trace_current_task();

// In bytes.
struct Traffic {
    std::int64_t to_gpu = 0;
    std::int64_t from_gpu = 0;
};

// What StarPU has copied since the last call, or since profiling was turned on.
Traffic take_traffic();

} // namespace windrow::runtime
