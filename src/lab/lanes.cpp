#include "src/lab/lanes.hpp"

#include <algorithm>
#include <cmath>

namespace windrow::lab {
namespace {

void put_in_order(std::vector<Interval>& intervals) {
    std::sort(intervals.begin(), intervals.end(),
              [](const Interval& a, const Interval& b) { return a.start < b.start; });
    std::int64_t reached = 0;
    for (Interval& interval : intervals) {
        interval.start = std::max(interval.start, reached);
        reached = interval.end = std::max(interval.end, interval.start);
    }
}

// Any worker of a parallel task may stamp its wait, while the others are still busy.
void keep_waits_between_tasks(Lane& lane) {
    for (Interval& wait : lane.waits) {
        const auto next =
            std::partition_point(lane.tasks.begin(), lane.tasks.end(),
                                 [&](const Interval& task) { return task.start < wait.end; });
        if (next != lane.tasks.begin()) {
            wait.start = std::max(wait.start, std::prev(next)->end);
        }
    }
    std::erase_if(lane.waits, [](const Interval& wait) { return wait.start >= wait.end; });
}

} // namespace

std::vector<Lane> lanes_of(const runtime::Schedule& schedule) {
    std::vector<Lane> lanes;
    lanes.reserve(schedule.workers.size());
    for (const runtime::TracedWorker& worker : schedule.workers) {
        lanes.push_back({worker, {}, {}});
    }
    for (const runtime::TracedTask& task : schedule.tasks) {
        std::string_view kind = task.name;
        kind.remove_prefix(kind.find('_') + 1); // all codelets are called windrow_...
        const auto between = [&](double start, double end) {
            return Interval{kind, std::llround((start - schedule.start) * 1e3),
                            std::llround((end - schedule.start) * 1e3), task.helpers.size() + 1};
        };
        lanes.at(task.worker).tasks.push_back(between(task.start, task.end));
        for (const int helper : task.helpers) {
            lanes.at(helper).tasks.push_back(between(task.start, task.end));
        }
        if (task.fetch_start >= schedule.start && task.fetch_end > task.fetch_start) {
            lanes.at(task.worker)
                .waits.push_back(between(task.fetch_start, std::min(task.fetch_end, task.start)));
        }
    }
    for (Lane& lane : lanes) {
        put_in_order(lane.tasks);
        put_in_order(lane.waits);
        if (!lane.worker.is_gpu) {
            keep_waits_between_tasks(lane);
        }
    }
    return lanes;
}

} // namespace windrow::lab
