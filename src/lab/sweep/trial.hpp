// Runs all queries of a sweep at once, again and again, while one StarPU is running.
#pragma once

#include "src/lab/sweep/runner.hpp"
#include "src/lab/sweep/turn.hpp"

namespace windrow::lab::sweep {

struct Run {
    Repeat repeat; // without its bound
    runtime::Schedule schedule;
};

class Trial {
public:
    // `results` has room for those of each plain query that is no stream.
    Trial(const std::vector<Workload>& workloads, const std::vector<Batch>& results,
          const Setting& setting, runtime::Device device, std::function<void()> on_progress);

    // By default once, or if it is the `first` time, until a policy's models are calibrated.
    void warm_up(std::optional<std::int64_t> asked, bool first);
    Run run(runtime::Trace::Transfers transfers = runtime::Trace::Transfers::untimed);
    // After a run.
    std::uint64_t checksum();
    // A policy may never give a GPU some kind of task, or never a core. A bound needs both times.
    void time_each_kind_alone(TaskTimes& times);

    // Until the last row of the slowest stream has arrived.
    double feeding_seconds() const { return feeding_seconds_; }

private:
    std::vector<QueryRun> run_together(const engine::Placement& placement);

    runtime::Mix mix_;
    runtime::Device device_;
    std::function<void()> on_progress_;
    std::unique_ptr<runtime::ReuseBuffers> reuse_;
    std::vector<std::unique_ptr<Runner>> runners_;
    double feeding_seconds_ = 0;
};

} // namespace windrow::lab::sweep
