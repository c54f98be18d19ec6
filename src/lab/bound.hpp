// A time that no schedule of some tasks on some workers can beat.
#pragma once

#include "src/lab/task_times.hpp"
#include "src/runtime/profile.hpp"

namespace windrow::lab {

// For each activity, its seconds on a core and on a GPU. Work takes the same on both.
using Durations = std::vector<codelets::Effort>;

// A task takes what it took. On the other kind of worker it takes what `others` says, or no time.
Durations durations_in(const runtime::Schedule& schedule, const TaskTimes& others);

// In seconds.
struct Bound {
    // The longest chain of activities, with each task on the worker that suits it. What waits for
    // many tasks that need cores waits for their share of those.
    double critical_path = 0;
    // The best division of the tasks, in any fractions, among cores, GPUs and the GPUs' links.
    double shared_work = 0;

    double seconds() const { return std::max(critical_path, shared_work); }
};

Bound bound_of(const runtime::Schedule& schedule, const Durations& durations,
               const runtime::Links& links);

} // namespace windrow::lab
