// Measures one workload under every combination of some lists.
#pragma once

#include "src/lab/sweep/workload.hpp"
#include "src/lab/timing.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::lab::sweep {

// Where the rows are before a run, and the results after it.
enum class Data { host, resident };

struct Design {
    std::vector<runtime::Mix> mixes;
    std::vector<std::string> policies;
    std::vector<Data> data{Data::host};          // resident is skipped for a mix without a GPU
    std::vector<std::int64_t> partition_rows{0}; // 0 lets windrow choose
    std::int64_t repeats = 5;
    std::optional<std::int64_t> warm_ups; // default: as many as the policy needs
};

struct Setting {
    Data data;
    runtime::Mix mix;
    std::string policy;
    std::int64_t partition_rows;

    std::string_view data_name() const { return data == Data::host ? "host" : "resident"; }
    std::string mix_name() const { return fmt::format("{}+{}", mix.cpus, mix.gpus); }
};

struct Repeat {
    double seconds = 0;
    std::int64_t partition_rows = 0;
    std::int64_t cpu_tasks = 0;
    std::int64_t cuda_tasks = 0;
    bool predicted = false; // every task had a calibrated model
    runtime::Traffic traffic;
};

struct Point {
    Setting setting;
    Timing timing;
    Repeat typical;                 // the one with the median time
    std::optional<bool> calibrated; // in every repeat, if the policy predicts
    std::uint64_t checksum = 0;
};

using Starter =
    std::function<std::unique_ptr<runtime::Runtime>(runtime::Mix, const std::string& policy)>;

// The Device that uses all workers of a mix.
runtime::Device device_of(runtime::Mix mix);

// Calls `start` for each mix and policy, and `report` for each point once it is measured. `traced`,
// if given, gets one more repeat of the last point.
void measure(const Workload& workload, const Design& design, const Starter& start,
             const std::function<void(const Point&)>& report, runtime::Schedule* traced);

} // namespace windrow::lab::sweep
