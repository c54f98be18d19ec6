#include "src/lab/sweep/rig.hpp"

#include <unistd.h>

#include <cstdlib>
#include <deque>

#include "src/core/wire.hpp"
#include "src/lab/bound.hpp"
#include "src/lab/simulation/simulate.hpp"
#include "src/lab/sweep/checksum.hpp"
#include "src/lab/sweep/child.hpp"
#include "src/lab/sweep/trial.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::lab::sweep {
namespace {

void count_tasks(const runtime::Schedule& schedule, Repeat& repeat) {
    repeat.cpu_tasks = repeat.cuda_tasks = 0;
    for (const runtime::Activity& task : schedule.tasks()) {
        (schedule.workers[task.worker].is_gpu ? repeat.cuda_tasks : repeat.cpu_tasks) +=
            schedule.kinds[task.kind].label.empty() ? 0 : 1;
    }
}

// A link is at least as fast as a run has shown it to be.
runtime::Links at_least(runtime::Links links, const Repeat& repeat) {
    const double in = static_cast<double>(repeat.traffic.to_gpu) / repeat.seconds;
    const double out = static_cast<double>(repeat.traffic.from_gpu) / repeat.seconds;
    return {std::max(links.to_gpus, in), std::max(links.from_gpus, out),
            std::max(links.both_ways, in + out)};
}

class Rig {
public:
    Rig(Channel& channel, const Design& design, const Supplies& supplies)
        : channel_(channel), design_(design), supplies_(supplies) {}

    std::string answer(const Turn& turn) {
        return turn.purpose == Turn::Purpose::survey ? packed(survey(turn.setting.values))
               : turn.purpose <= Turn::Purpose::reload
                   ? packed(load(turn.setting, turn.purpose == Turn::Purpose::reload))
               : design_.machine ? packed(simulate(turn, *design_.machine))
                                 : packed(measure(turn));
    }

private:
    // Each policy reads variables of its own, and aborts on a value that it cannot take.
    std::vector<Setting> survey(const std::vector<std::string>& values) {
        const std::vector<runtime::Mix> mixes = supplies_.mixes();
        const std::vector<std::string> policies = supplies_.policies();
        std::vector<Setting> settings = settings_of(design_, values, mixes, policies);
        if (settings.empty()) {
            throw Failure(Cause::usage, "--data resident needs --workers with a GPU");
        }
        const runtime::Mix mix = std::ranges::max(mixes, {}, &runtime::Mix::gpus);
        hide_gpus_unless_in(mix);
        for (const std::string& policy :
             std::span(policies).first(values.empty() ? 0 : policies.size())) {
            try {
                if (design_.machine) {
                    simulation::simulate(*design_.machine, mix, policy, {}, design_.timeout);
                } else {
                    start(mix, policy);
                }
            } catch (const Lost&) {
                _exit(1);
            }
        }
        start({1, 0}, {});
        return settings;
    }

    Subject load(const Setting& setting, bool again) {
        hide_gpus_unless_in(setting.mix);
        {
            const auto runtime = start({runtime::topology().usable_cores, 0}, {});
            channel_.send({Signal::patience});
            workloads_ = supplies_.load(again);
        }
        Subject subject{.queries = workloads_.size()};
        for (const Workload& workload : workloads_) {
            const bool streams = setting.rate != all_at_once || workload.rate;
            results_.push_back(workload.plan->is_plain() && !streams ? allocate_results(workload)
                                                                     : Batch{});
            subject.title += (subject.title.empty() ? "" : "; ") + workload.title();
            subject.bytes += workload.bytes();
            subject.rows += workload.rows();
            subject.any_paced |= workload.rate > 0;
        }
        return subject;
    }

    Outcome measure(const Turn& turn) {
        const Setting& setting = turn.setting;
        const auto runtime = start(setting.mix, setting.policy);
        pin_once();
        Trial trial = begin_trial(turn, device_of(setting.mix));
        Outcome outcome{.machine = simulation::this_machine()};
        if (turn.purpose == Turn::Purpose::trace) {
            outcome.schedule = trial.run(runtime::Trace::Transfers::timed).schedule;
            return outcome;
        }
        // Only the fastest run's bound counts, and the others' traces would fill the memory.
        std::optional<Run> fastest;
        while (std::ssize(outcome.repeats) < turn.repeats) {
            Run run = trial.run();
            outcome.repeats.push_back(run.repeat);
            outcome.times.add(run.schedule);
            if (!fastest || run.repeat.seconds < fastest->repeat.seconds) {
                fastest = std::move(run);
            }
        }
        if (turn.purpose == Turn::Purpose::first) {
            outcome.checksum = trial.checksum();
            trial.time_each_kind_alone(outcome.times);
        }
        channel_.send({Signal::slow});
        outcome.times.add(turn.times);
        const double bound =
            bound_of(fastest->schedule, durations_in(fastest->schedule, outcome.times),
                     at_least(runtime::measured_links(), fastest->repeat))
                .seconds();
        for (Repeat& repeat : outcome.repeats) {
            repeat.bound = std::max(bound, trial.feeding_seconds());
        }
        return outcome;
    }

    // The graph is recorded with a core to spare for the calling thread, whose work is part of it.
    Outcome simulate(const Turn& turn, const simulation::Machine& machine) {
        const Setting& setting = turn.setting;
        Outcome outcome;
        std::vector<Run> runs;
        {
            const auto runtime = start({std::max(runtime::topology().usable_cores - 1, 1), 0}, {});
            const runtime::AssumedWorkers assumed(setting.mix);
            Trial trial = begin_trial(turn, runtime::Device::automatic);
            while (std::ssize(runs) < turn.repeats) {
                runs.push_back(trial.run());
            }
            outcome.machine = simulation::this_machine();
            outcome.checksum = turn.purpose == Turn::Purpose::first ? trial.checksum() : 0;
        }
        channel_.send({Signal::patience}); // the simulator is watched in its turn
        for (Run& run : runs) {
            simulation::Prediction predicted = simulation::simulate(
                machine, setting.mix, setting.policy, std::move(run.schedule), design_.timeout);
            Repeat& repeat = outcome.repeats.emplace_back(run.repeat);
            repeat.seconds = predicted.schedule.seconds();
            repeat.bound = predicted.bound;
            repeat.traffic = predicted.traffic;
            repeat.assumed = predicted.assumed;
            count_tasks(predicted.schedule, repeat);
            if (turn.purpose == Turn::Purpose::trace) {
                outcome.schedule = std::move(predicted.schedule);
            }
        }
        return outcome;
    }

    // Or StarPU would start the driver to count them.
    void hide_gpus_unless_in(runtime::Mix mix) const {
        if (mix.gpus == 0 || design_.machine) {
            setenv("CUDA_VISIBLE_DEVICES", "", 1);
        }
    }

    // Without a policy it is windrow's, whatever the variables say.
    std::unique_ptr<runtime::Runtime> start(runtime::Mix mix, std::optional<std::string> policy) {
        channel_.send({Signal::slow});
        return std::make_unique<runtime::Runtime>(
            device_of(mix), runtime::Workers{std::move(policy).value_or(""), mix.cpus, mix.gpus});
    }

    Trial begin_trial(const Turn& turn, runtime::Device device) {
        Trial trial(workloads_, results_, turn.setting, device, [this] { channel_.beat(); });
        channel_.send({Signal::progress});
        trial.warm_up(design_.warm_ups, turn.purpose == Turn::Purpose::first);
        return trial;
    }

    // Pinning takes longer than a run. A table's rows are copied, so they need none.
    void pin_once() {
        const runtime::Pause idle;
        for (std::size_t q = 0; q < workloads_.size() && !pinned_; ++q) {
            if (workloads_[q].plan->query.on_table()) {
                continue;
            }
            scrub(results_[q]);
            for (const Batch& batch : {workloads_[q].batches.front(), results_[q]}) {
                for (const Buffer& buffer : buffers_of(batch)) {
                    pins_.emplace_back(buffer.memory, buffer.size);
                }
            }
        }
        pinned_ = true;
    }

    Channel& channel_;
    const Design& design_;
    const Supplies& supplies_;
    std::vector<Workload> workloads_;
    std::vector<Batch> results_;
    std::deque<runtime::Pinned> pins_;
    bool pinned_ = false;
};

} // namespace

void serve(Channel& channel, const Design& design, const std::vector<std::string>& values,
           const Supplies& supplies) {
    for (std::size_t v = 0; v < values.size(); ++v) {
        setenv(design.variables[v].name.c_str(), values[v].c_str(), 1);
    }
    Rig rig(channel, design, supplies);
    for (Message request = channel.receive(); request.signal == Signal::message;
         request = channel.receive()) {
        channel.reply([&] { return rig.answer(unpacked<Turn>(request.body)); });
    }
    _exit(0); // its memory cannot be unpinned without StarPU
}

} // namespace windrow::lab::sweep
