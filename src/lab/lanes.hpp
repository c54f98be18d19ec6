// A trace, sorted by who did what: what a Gantt chart and a Perfetto file both show.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/runtime/schedule.hpp"

namespace windrow::lab {

// The kinds of interval that are no task.
constexpr std::string_view callers_work = "calling thread";
constexpr std::string_view callback_work = "callback";
constexpr std::string_view transfer_work = "transfer";

// In nanoseconds since the trace began.
struct Interval {
    std::string_view kind; // one of those, or of task, such as "parse"
    std::int64_t start;
    std::int64_t end;
    std::size_t workers = 1; // that a task occupies
    std::int64_t bytes = 0;  // of a task's handles, or of a transfer
};

enum class Actor { core, gpu, caller, link };

// Each list is in order, and free of overlaps. A wait may overlap a task only on a GPU, which
// fetches a task's data while it runs the one before.
struct Lane {
    std::string name;
    Actor actor;
    std::vector<Interval> busy = {};
    std::vector<Interval> waits = {};
};

// One for every worker, and then for each calling thread and each direction of a link in use. A
// parallel task is in the lane of each of its workers.
std::vector<Lane> lanes_of(const runtime::Schedule& schedule);

// Such as "policy lws". It says so if the machine was simulated.
std::string title_of(const runtime::Schedule& schedule);
std::string duration_text(double nanoseconds);

} // namespace windrow::lab
