// What a sweep asks of the process that measures for it, and what that answers.
#pragma once

#include "src/lab/sweep/design.hpp"
#include "src/lab/task_times.hpp"
#include "src/runtime/profile.hpp"

namespace windrow::lab::sweep {

// One start of StarPU for one point: warm-ups, and then measured runs.
struct Turn {
    enum class Purpose { survey, load, reload, first, later, trace };

    Purpose purpose = Purpose::first;
    Setting setting = {}; // of a survey, only the variables
    std::int64_t repeats = 1;
    TaskTimes times = {}; // from its earlier turns

    auto members() { return std::tie(purpose, setting, repeats, times); }
};

// The answer to a load.
struct Subject {
    std::string title = {};
    std::int64_t bytes = 0; // of input
    std::int64_t rows = 0;
    std::size_t queries = 1;
    bool any_paced = false; // by a rate of its own

    auto members() { return std::tie(title, bytes, rows, queries, any_paced); }
};

// In seconds.
struct Latency {
    double median = 0;
    double tail = 0; // the 99th percentile
};

struct QueryRun {
    double seconds = 0;
    std::int64_t partition_rows = 0;
    std::optional<Latency> latency = {};
};

struct Repeat {
    double started = 0; // seconds since 1970
    double seconds = 0;
    double bound = 0;
    std::vector<QueryRun> queries = {};
    std::int64_t cpu_tasks = 0;
    std::int64_t cuda_tasks = 0;
    std::optional<bool> calibrated =
        {}; // if the policy predicts: every task had a calibrated model
    runtime::Traffic traffic = {};
    double assumed = 0; // simulated: the share of the tasks' time that the machine's file lacked

    // Each of its figures is the worst query's.
    std::optional<Latency> latency() const;
    auto members() {
        return std::tie(started, seconds, bound, queries, cpu_tasks, cuda_tasks, calibrated,
                        traffic, assumed);
    }
};

struct Outcome {
    std::vector<Repeat> repeats = {};
    simulation::Machine machine = {}; // that ran it, without times
    TaskTimes times = {};             // those and its own
    std::uint64_t checksum = 0;       // of a first turn
    runtime::Schedule schedule = {};  // of a trace

    auto members() { return std::tie(repeats, machine, times, checksum, schedule); }
};

inline std::optional<Latency> Repeat::latency() const {
    std::optional<Latency> worst;
    for (const QueryRun& query : queries) {
        if (query.latency) {
            const Latency before = worst.value_or(Latency{});
            worst = {std::max(before.median, query.latency->median),
                     std::max(before.tail, query.latency->tail)};
        }
    }
    return worst;
}

} // namespace windrow::lab::sweep
