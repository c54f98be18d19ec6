// A trace, sorted by worker: what a Gantt chart and a Perfetto file both show.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/runtime/trace.hpp"

namespace windrow::lab {

// In nanoseconds since the trace began.
struct Interval {
    std::string_view kind; // of task, such as "parse"
    std::int64_t start;
    std::int64_t end;
    std::size_t workers; // that the task occupies
};

// Each list is in order, and free of overlaps. A wait may overlap a task only on a GPU, which
// fetches a task's data while it runs the one before.
struct Lane {
    runtime::TracedWorker worker;
    std::vector<Interval> tasks;
    std::vector<Interval> waits;
};

// One for every worker. A parallel task is in the lane of each of its workers.
std::vector<Lane> lanes_of(const runtime::Schedule& schedule);

} // namespace windrow::lab
