#include "src/lab/sweep/trial.hpp"

#include <future>

#include "codelets/environment.hpp"
#include "src/lab/sweep/checksum.hpp"

namespace windrow::lab::sweep {
namespace {

// StarPU wants ten samples of a task on each kind of worker, and some tasks come once in a run.
// Noise makes it discard samples, so there may never be enough.
constexpr std::int64_t most_calibration_runs = 30;
constexpr double most_calibration_seconds = 3;

} // namespace

Trial::Trial(const std::vector<Workload>& workloads, const std::vector<Batch>& results,
             const Setting& setting, runtime::Device device, std::function<void()> on_progress)
    : mix_(setting.mix), device_(device), on_progress_(std::move(on_progress)),
      reuse_(std::make_unique<runtime::ReuseBuffers>( // as a session does
          runtime::cuda_workers() > 0, workloads.front().memory / 8)) {
    for (const Workload& workload : workloads) {
        const Batch& room = results[runners_.size()];
        {
            const runtime::Pause idle;
            scrub(room);
        }
        const std::int64_t rate = workload.rate.value_or(setting.rate);
        runners_.push_back(setting.data == Data::host
                               ? host_runner(workload, room, setting.partition_rows, rate)
                               : resident_runner(workload, room, setting.partition_rows));
        if (rate > 0) {
            feeding_seconds_ = std::max(feeding_seconds_, static_cast<double>(workload.rows()) /
                                                              static_cast<double>(rate));
        }
    }
}

void Trial::warm_up(std::optional<std::int64_t> asked, bool first) {
    const std::int64_t most = asked.value_or(first ? most_calibration_runs : 1);
    double seconds = 0;
    for (std::int64_t runs = 0; runs < most; ++runs) {
        const Repeat done = run().repeat;
        seconds += done.seconds;
        if (!asked && (done.calibrated.value_or(true) || seconds > most_calibration_seconds)) {
            return;
        }
    }
}

Run Trial::run(runtime::Trace::Transfers transfers) {
    for (const auto& runner : runners_) {
        runner->prepare();
    }
    engine::Tally tally;
    Repeat repeat;
    repeat.started =
        std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    runtime::Trace trace(transfers, on_progress_);
    runtime::take_traffic();
    repeat.queries = run_together({device_, {}, STARPU_DEFAULT_PRIO, &tally});
    runtime::Schedule schedule = trace.finish();
    repeat.seconds = schedule.seconds();
    for (std::size_t q = 0; q < runners_.size(); ++q) {
        repeat.queries[q].latency = runners_[q]->latency();
    }
    repeat.traffic = runtime::take_traffic();
    repeat.cpu_tasks = tally.cpu_tasks;
    repeat.cuda_tasks = tally.cuda_tasks;
    if (runtime::policy_predicts()) {
        repeat.calibrated = tally.all_predicted();
    }
    return {std::move(repeat), std::move(schedule)};
}

std::vector<QueryRun> Trial::run_together(const engine::Placement& placement) {
    runtime::Causes ends;
    const auto run_one = [&](Runner* runner) {
        const codelets::StandardEnvironment standard;
        static_cast<void>(runtime::Waiting()); // its work begins here
        QueryRun query;
        query.seconds = seconds_of([&] { query.partition_rows = runner->run(placement); });
        ends.add();
        return query;
    };
    std::vector<std::future<QueryRun>> others;
    for (const auto& runner : std::span(runners_).subspan(1)) {
        others.push_back(std::async(std::launch::async, run_one, runner.get()));
    }
    std::vector queries{run_one(runners_.front().get())};
    const runtime::Waiting waiting(&ends);
    std::ranges::transform(others, std::back_inserter(queries), &std::future<QueryRun>::get);
    return queries;
}

std::uint64_t Trial::checksum() {
    const runtime::Trace trace(runtime::Trace::Transfers::untimed, on_progress_);
    std::uint64_t sum = 0;
    for (const auto& runner : runners_) {
        sum = 3 * sum + runner->checksum({device_, {}});
    }
    return sum;
}

void Trial::time_each_kind_alone(TaskTimes& times) {
    if (device_ != runtime::Device::all) {
        return;
    }
    const runtime::AssumedWorkers same_tasks(mix_);
    for (const runtime::Device alone : {runtime::Device::cpu, runtime::Device::cuda}) {
        device_ = alone;
        try {
            TaskTimes own;
            own.add(run().schedule);
            times.fill_in(own);
        } catch (const Failure&) { // NOLINT(bugprone-empty-catch): it needs both kinds
        }
    }
    device_ = runtime::Device::all;
}

} // namespace windrow::lab::sweep
