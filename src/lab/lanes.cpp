#include "src/lab/lanes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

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
            std::partition_point(lane.busy.begin(), lane.busy.end(),
                                 [&](const Interval& task) { return task.start < wait.end; });
        if (next != lane.busy.begin()) {
            wait.start = std::max(wait.start, std::prev(next)->end);
        }
    }
    std::erase_if(lane.waits, [](const Interval& wait) { return wait.start >= wait.end; });
}

Interval interval_of(const runtime::Schedule& schedule, std::string_view kind, double start,
                     double end) {
    const auto since_start = [&](double time) {
        return std::llround(std::max(time - schedule.start, 0.0) * 1e3);
    };
    return {kind, since_start(start), since_start(end)};
}

void add_task(const runtime::Schedule& schedule, const runtime::Activity& task,
              std::vector<Lane>& lanes) {
    std::string_view kind = schedule.kinds.at(task.kind).codelet;
    kind.remove_prefix(kind.find('_') + 1); // all codelets are called windrow_...
    const auto between = [&](double start, double end) {
        Interval interval = interval_of(schedule, kind, start, end);
        interval.workers += task.helpers.size();
        interval.bytes = schedule.bytes_of(task);
        return interval;
    };
    lanes.at(task.worker).busy.push_back(between(task.start, task.end));
    for (const int helper : task.helpers) {
        lanes.at(helper).busy.push_back(between(task.start, task.end));
    }
    if (task.fetch_start >= schedule.start && task.fetch_end > task.fetch_start) {
        lanes.at(task.worker)
            .waits.push_back(between(task.fetch_start, std::min(task.fetch_end, task.start)));
    }
}

// A thread's work is cut wherever it submits a task, which is of no interest here.
std::vector<Interval> joined(const std::vector<Interval>& pieces) {
    std::vector<Interval> whole;
    for (const Interval& piece : pieces) {
        if (!whole.empty() && whole.back().end == piece.start) {
            whole.back().end = piece.end;
        } else {
            whole.push_back(piece);
        }
    }
    return whole;
}

void add_work(const runtime::Schedule& schedule, std::vector<Lane>& lanes) {
    constexpr std::int64_t shortest_callback = 100'000;
    std::map<int, std::vector<Interval>> of_callers;
    std::map<int, std::vector<Interval>> of_cores;
    for (const runtime::Activity& work : schedule.activities) {
        if (work.act != runtime::Act::work) {
            continue;
        }
        if (work.caller != runtime::nobody) {
            of_callers[work.caller].push_back(
                interval_of(schedule, callers_work, work.start, work.end));
        } else if (work.worker != runtime::nobody && lanes.at(work.worker).actor == Actor::core) {
            of_cores[work.worker].push_back(
                interval_of(schedule, callback_work, work.start, work.end));
        }
    }
    for (const auto& [core, pieces] : of_cores) {
        std::ranges::copy_if(
            joined(pieces), std::back_inserter(lanes[core].busy),
            [](const Interval& one) { return one.end - one.start >= shortest_callback; });
    }
    for (const auto& [caller, pieces] : of_callers) {
        lanes.push_back({caller == 0 ? "caller" : fmt::format("caller {}", caller + 1),
                         Actor::caller, joined(pieces)});
    }
}

void add_links(const runtime::Schedule& schedule, std::vector<Lane>& lanes) {
    const auto name_of = [](int end) {
        return end == runtime::nobody ? "host" : fmt::format("CUDA {}", end);
    };
    std::map<std::pair<int, int>, std::vector<Interval>> links;
    for (const runtime::Transfer& transfer : schedule.transfers) {
        links[{transfer.from, transfer.to}]
            .emplace_back(interval_of(schedule, transfer_work, transfer.start, transfer.end))
            .bytes = transfer.bytes;
    }
    for (const auto& [ends, transfers] : links) {
        lanes.push_back(
            {name_of(ends.first) + " to " + name_of(ends.second), Actor::link, transfers});
    }
}

} // namespace

std::vector<Lane> lanes_of(const runtime::Schedule& schedule) {
    std::vector<Lane> lanes;
    lanes.reserve(schedule.workers.size());
    for (const runtime::TracedWorker& worker : schedule.workers) {
        lanes.push_back({worker.name, worker.is_gpu ? Actor::gpu : Actor::core});
    }
    for (const runtime::Activity& task : schedule.tasks()) {
        add_task(schedule, task, lanes);
    }
    add_work(schedule, lanes);
    add_links(schedule, lanes);
    for (Lane& lane : lanes) {
        put_in_order(lane.busy);
        put_in_order(lane.waits);
        if (lane.actor == Actor::core) {
            keep_waits_between_tasks(lane);
        }
    }
    return lanes;
}

std::string title_of(const runtime::Schedule& schedule) {
    return "policy " + schedule.policy +
           (schedule.simulated.empty() ? "" : ", simulated on " + schedule.simulated);
}

std::string duration_text(double nanoseconds) {
    return nanoseconds < 1e6   ? fmt::format("{:.4g} µs", nanoseconds / 1e3)
           : nanoseconds < 1e9 ? fmt::format("{:.4g} ms", nanoseconds / 1e6)
                               : fmt::format("{:.4g} s", nanoseconds / 1e9);
}

} // namespace windrow::lab
