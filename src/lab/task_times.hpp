// How long tasks of each kind and size have taken, on a core and on a GPU.
#pragma once

#include <optional>

#include "src/runtime/schedule.hpp"

namespace windrow::lab {

struct TaskTimes {
    // The means of some tasks of about one size.
    struct Entry {
        std::string kind;
        bool on_gpu = false;
        double rows = 0;
        double seconds = 0;
        double tasks = 1;

        auto members() { return std::tie(kind, on_gpu, rows, seconds, tasks); }
    };

    // Only aggregation tasks count, since the time of others depends on more than their size.
    void add(const runtime::Schedule& schedule);
    void add(const TaskTimes& other);
    // Only of the kinds and sizes that it lacks.
    void fill_in(const TaskTimes& other);
    // Between the sizes that were seen it follows a line, and beyond them the nearest one's speed.
    std::optional<double> seconds(const runtime::TaskKind& kind, bool on_gpu,
                                  std::int64_t rows) const;

    // How many times as long as in `schedule` its aggregation tasks take on a core, and the calling
    // thread takes to submit them. 1 if that is not known.
    double slowness_of_cores(const runtime::Schedule& schedule) const;
    double slowness_of_caller(const runtime::Schedule& schedule) const;

    auto members() { return std::tie(entries); }

    std::vector<Entry> entries;
};

} // namespace windrow::lab
