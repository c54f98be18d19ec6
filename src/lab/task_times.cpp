#include "src/lab/task_times.hpp"

#include <cmath>

namespace windrow::lab {
namespace {

using Entry = TaskTimes::Entry;

std::string kind_name(const runtime::TaskKind& kind) { return kind.codelet + " " + kind.label; }

auto find_alike(std::vector<Entry>& entries, const Entry& wanted) {
    const auto size_of = [](const Entry& entry) { return std::lround(std::log2(entry.rows + 1)); };
    return std::ranges::find_if(entries, [&](const Entry& entry) {
        return entry.on_gpu == wanted.on_gpu && entry.kind == wanted.kind &&
               size_of(entry) == size_of(wanted);
    });
}

void merge(std::vector<Entry>& entries, const Entry& added) {
    const auto alike = find_alike(entries, added);
    if (alike == entries.end()) {
        return entries.push_back(added);
    }
    const double share = added.tasks / (alike->tasks += added.tasks);
    alike->rows = std::lerp(alike->rows, added.rows, share);
    alike->seconds = std::lerp(alike->seconds, added.seconds, share);
}

std::vector<Entry> aggregation_in(const runtime::Schedule& schedule) {
    std::vector<Entry> found;
    for (const runtime::Activity& task : schedule.tasks()) {
        if (const runtime::TaskKind& kind = schedule.kinds[task.kind];
            !kind.label.empty() && task.helpers.empty()) {
            found.push_back({kind_name(kind), schedule.workers[task.worker].is_gpu,
                             static_cast<double>(task.rows), task.seconds()});
        }
    }
    return found;
}

// All that the calling threads do, shared out among the tasks of the commonest kind.
std::vector<Entry> submission_in(const runtime::Schedule& schedule) {
    std::vector<Entry> kinds;
    for (Entry& task : aggregation_in(schedule)) {
        merge(kinds, {"submit " + task.kind, false, task.rows});
    }
    if (kinds.empty()) {
        return {};
    }
    Entry commonest = std::ranges::max(kinds, {}, &Entry::tasks);
    for (const runtime::Activity& work : schedule.activities) {
        commonest.seconds += work.caller != runtime::nobody ? work.seconds() / commonest.tasks : 0;
    }
    return {commonest};
}

std::optional<double> seconds_among(const std::vector<Entry>& entries, const Entry& wanted) {
    const Entry* below = nullptr;
    const Entry* above = nullptr;
    const double size = wanted.rows;
    for (const Entry& entry : entries) {
        if (entry.on_gpu == wanted.on_gpu && entry.kind == wanted.kind) {
            const Entry*& side = entry.rows <= size ? below : above;
            if (side == nullptr || std::abs(entry.rows - size) < std::abs(side->rows - size)) {
                side = &entry;
            }
        }
    }
    if (below != nullptr && above != nullptr) {
        return std::lerp(below->seconds, above->seconds,
                         (size - below->rows) / (above->rows - below->rows));
    }
    const Entry* const nearest = below != nullptr ? below : above;
    return nearest != nullptr ? std::optional(nearest->seconds * (size + 1) / (nearest->rows + 1))
                              : std::nullopt;
}

double slowness(const std::vector<Entry>& entries, const std::vector<Entry>& elsewhere) {
    double own = 0;
    double other = 0;
    for (const Entry& entry : elsewhere) {
        if (const std::optional<double> seconds = seconds_among(entries, entry)) {
            own += *seconds;
            other += entry.seconds;
        }
    }
    return other > 0 ? own / other : 1;
}

} // namespace

void TaskTimes::add(const runtime::Schedule& schedule) {
    add(TaskTimes{aggregation_in(schedule)});
    add(TaskTimes{submission_in(schedule)});
}

void TaskTimes::fill_in(const TaskTimes& other) {
    for (const Entry& entry : other.entries) {
        if (find_alike(entries, entry) == entries.end()) {
            entries.push_back(entry);
        }
    }
}

void TaskTimes::add(const TaskTimes& other) {
    for (const Entry& entry : other.entries) {
        merge(entries, entry);
    }
}

std::optional<double> TaskTimes::seconds(const runtime::TaskKind& kind, bool on_gpu,
                                         std::int64_t rows) const {
    return seconds_among(entries, {kind_name(kind), on_gpu, static_cast<double>(rows)});
}

double TaskTimes::slowness_of_cores(const runtime::Schedule& schedule) const {
    return slowness(entries, aggregation_in(schedule));
}

double TaskTimes::slowness_of_caller(const runtime::Schedule& schedule) const {
    return slowness(entries, submission_in(schedule));
}

} // namespace windrow::lab
