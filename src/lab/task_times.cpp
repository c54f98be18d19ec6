#include "src/lab/task_times.hpp"

#include <cmath>

namespace windrow::lab {
namespace {

using Entry = TaskTimes::Entry;

std::string kind_name(const runtime::TaskKind& kind) { return kind.codelet + " " + kind.label; }

void merge(std::vector<Entry>& entries, const Entry& added) {
    const auto size_of = [](const Entry& entry) { return std::lround(std::log2(entry.rows + 1)); };
    const auto alike = std::ranges::find_if(entries, [&](const Entry& entry) {
        return entry.on_gpu == added.on_gpu && entry.kind == added.kind &&
               size_of(entry) == size_of(added);
    });
    if (alike == entries.end()) {
        return entries.push_back(added);
    }
    const double share = added.tasks / (alike->tasks += added.tasks);
    alike->rows = std::lerp(alike->rows, added.rows, share);
    alike->seconds = std::lerp(alike->seconds, added.seconds, share);
}

} // namespace

void TaskTimes::add(const runtime::Schedule& schedule) {
    for (const runtime::Activity& task : schedule.tasks()) {
        if (const runtime::TaskKind& kind = schedule.kinds[task.kind];
            !kind.label.empty() && task.helpers.empty()) {
            merge(entries, {kind_name(kind), schedule.workers[task.worker].is_gpu,
                            static_cast<double>(task.rows), task.seconds()});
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
    const std::string name = kind_name(kind);
    const auto size = static_cast<double>(rows);
    const Entry* below = nullptr;
    const Entry* above = nullptr;
    for (const Entry& entry : entries) {
        if (entry.on_gpu == on_gpu && entry.kind == name) {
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

} // namespace windrow::lab
