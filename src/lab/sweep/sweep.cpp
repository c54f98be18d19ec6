#include "src/lab/sweep/sweep.hpp"

#include <algorithm>
#include <deque>

#include "src/lab/sweep/checksum.hpp"
#include "src/lab/sweep/runner.hpp"

namespace windrow::lab::sweep {
namespace {

// StarPU wants ten samples of a task on each kind of worker, and some tasks come once in a run.
// Noise makes it discard samples, so there may never be enough.
constexpr std::int64_t most_calibration_runs = 30;
constexpr double most_calibration_seconds = 3;

// In the order that restarts StarPU least often.
std::vector<Setting> settings_of(const Design& design) {
    std::vector<Setting> settings;
    for (const runtime::Mix mix : design.mixes) {
        for (const std::string& policy : design.policies) {
            for (const Data data : design.data) {
                for (const std::int64_t rows : design.partition_rows) {
                    if (data == Data::host || mix.gpus > 0) {
                        settings.push_back({data, mix, policy, rows});
                    }
                }
            }
        }
    }
    return settings;
}

// The runner must be prepared.
Repeat time_one_run(Runner& runner, runtime::Device device) {
    engine::Tally tally;
    Repeat repeat;
    runtime::take_traffic();
    repeat.seconds = seconds_of([&] {
        repeat.partition_rows = runner.run({device, {}, STARPU_DEFAULT_PRIO, &tally});
    });
    starpu_task_wait_for_all(); // their callbacks, and what frees their temporary handles
    repeat.traffic = runtime::take_traffic();
    repeat.cpu_tasks = tally.cpu_tasks;
    repeat.cuda_tasks = tally.cuda_tasks;
    repeat.predicted = tally.all_predicted();
    return repeat;
}

void warm_up(const std::function<Repeat()>& repeat, std::optional<std::int64_t> asked) {
    const std::int64_t most =
        asked.value_or(runtime::policy_predicts() ? most_calibration_runs : 1);
    double seconds = 0;
    for (std::int64_t runs = 0; runs < most; ++runs) {
        const Repeat done = repeat();
        seconds += done.seconds;
        if (!asked && (done.predicted || seconds > most_calibration_seconds)) {
            return;
        }
    }
}

Point measure_point(Runner& runner, const Setting& setting, const Design& design) {
    const runtime::Device device = device_of(setting.mix);
    const auto repeat = [&] {
        runner.prepare();
        return time_one_run(runner, device);
    };
    warm_up(repeat, design.warm_ups);
    std::vector<Repeat> repeats;
    std::vector<double> seconds;
    while (std::ssize(repeats) < design.repeats) {
        seconds.push_back(repeats.emplace_back(repeat()).seconds);
    }
    std::sort(repeats.begin(), repeats.end(),
              [](const Repeat& a, const Repeat& b) { return a.seconds < b.seconds; });
    const bool predicted =
        std::all_of(repeats.begin(), repeats.end(), std::mem_fn(&Repeat::predicted));
    return {setting, Timing::of(seconds), repeats[(repeats.size() - 1) / 2],
            runtime::policy_predicts() ? std::optional(predicted) : std::nullopt,
            runner.checksum({device, {}})};
}

// Keeps a StarPU running that suits the setting, and a workload's memory pinned for its GPUs.
class Rig {
public:
    Rig(const Workload& workload, const Starter& start)
        : workload_(workload), start_(start),
          results_(workload.plan->is_plain() ? allocate_results(workload) : Batch{}) {}

    std::unique_ptr<Runner> runner_for(const Setting& setting) {
        // Pinning takes longer than a run, and outlasts a restart of StarPU unless that calibrates
        // the bus, as it may for another number of GPUs.
        if (setting.mix.gpus != mix_.gpus) {
            pins_.clear();
        }
        if (setting.mix != mix_ || setting.policy != policy_) {
            reuse_.reset();
            runtime_.reset();
            runtime_ = start_(mix_ = setting.mix, policy_ = setting.policy);
            reuse_.emplace(mix_.gpus > 0, workload_.memory / 8); // as a session does
        }
        {
            const runtime::Pause idle;
            scrub(results_);
            if (pins_.empty() && !workload_.plan->query.on_table()) { // a table's rows are copied
                pin(workload_.batches.front());
                pin(results_);
            }
        }
        return (setting.data == Data::host ? host_runner : resident_runner)(workload_, results_,
                                                                            setting.partition_rows);
    }

private:
    void pin(const Batch& batch) {
        for (const Buffer& buffer : buffers_of(batch)) {
            pins_.emplace_back(buffer.memory, buffer.size);
        }
    }

    const Workload& workload_;
    const Starter& start_;
    Batch results_;
    runtime::Mix mix_;
    std::string policy_;
    std::unique_ptr<runtime::Runtime> runtime_;
    std::optional<runtime::ReuseBuffers> reuse_;
    std::deque<runtime::Pinned> pins_;
};

} // namespace

runtime::Device device_of(runtime::Mix mix) {
    using runtime::Device;
    return mix.gpus == 0 ? Device::cpu : mix.cpus == 0 ? Device::cuda : Device::all;
}

void measure(const Workload& workload, const Design& design, const Starter& start,
             const std::function<void(const Point&)>& report, runtime::Schedule* traced) {
    const std::vector<Setting> settings = settings_of(design);
    Rig rig(workload, start);
    for (const Setting& setting : settings) {
        const std::unique_ptr<Runner> runner = rig.runner_for(setting);
        report(measure_point(*runner, setting, design));
        if (traced != nullptr && &setting == &settings.back()) {
            runner->prepare();
            const runtime::Trace trace;
            time_one_run(*runner, device_of(setting.mix));
            *traced = trace.schedule();
        }
    }
}

} // namespace windrow::lab::sweep
