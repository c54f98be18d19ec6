#include "src/lab/simulation/simulate.hpp"

#include <unistd.h>

#include "src/core/wire.hpp"
#include "src/lab/simulation/platform.hpp"
#include "src/lab/sweep/child.hpp"

namespace windrow::lab::simulation {
namespace {

// Where the machine has no measurement, a core takes what one took here, slowed down as the tasks
// that it has measured are. A GPU takes what windrow's policy would guess.
Durations durations_on(const Machine& machine, const runtime::Schedule& recorded) {
    Durations durations = durations_in(recorded, {});
    const double of_cores = machine.times.slowness_of_cores(recorded);
    const double of_caller = machine.times.slowness_of_caller(recorded);
    for (std::size_t i = 0; i < durations.size(); ++i) {
        const runtime::Activity& activity = recorded.activities[i];
        const double factor = activity.ran()                       ? of_cores
                              : activity.caller != runtime::nobody ? of_caller
                                                                   : 1;
        durations[i] = {factor * durations[i].on_core, factor * durations[i].on_gpu};
    }
    for (const runtime::Activity& task : recorded.tasks()) {
        const runtime::TaskKind& kind = recorded.kinds[task.kind];
        auto& [on_core, on_gpu] = durations[&task - recorded.activities.data()];
        on_core = machine.times.seconds(kind, false, task.rows).value_or(on_core);
        on_gpu = machine.times.seconds(kind, true, task.rows).value_or(task.guess.on_gpu);
    }
    return durations;
}

double assumed_share(const Machine& machine, const runtime::Schedule& schedule) {
    double assumed = 0;
    double all = 0;
    for (const runtime::Activity& task : schedule.tasks()) {
        const bool on_gpu = schedule.workers[task.worker].is_gpu;
        all += task.seconds();
        assumed += machine.times.seconds(schedule.kinds[task.kind], on_gpu, task.rows)
                       ? 0
                       : task.seconds();
    }
    return all > 0 ? assumed / all : 0;
}

void become_simulator(const sweep::Channel& channel, const Platform& platform, runtime::Mix mix) {
    const auto set = [](const char* name, const std::string& value, bool force = true) {
        setenv(name, value.c_str(), force ? 1 : 0);
    };
    set("STARPU_PERF_MODEL_DIR", platform.folder());
    set("XDG_CACHE_HOME", platform.folder());
    set("STARPU_HOSTNAME", Platform::host_name);
    set("STARPU_NCPU", std::to_string(mix.cpus));
    set("STARPU_NCUDA", std::to_string(mix.gpus));
    set("STARPU_NOPENCL", "0");
    set("STARPU_SILENT", "1", false);
    set("STARPU_MINIMUM_CLEAN_BUFFERS", "0", false);
    // A real run has its buffers from its warm-up, and submitting is part of the recorded work.
    set("STARPU_SIMGRID_CUDA_MALLOC_COST", "0", false);
    set("STARPU_SIMGRID_TASK_SUBMIT_COST", "0", false);
    set("STARPU_SIMGRID_TASK_PUSH_COST", "0", false);
    unsetenv("STARPU_SCHED");
    dup2(channel.descriptor(), STDIN_FILENO);
    const std::string path = find_simulator().value_or("");
    execl(path.c_str(), path.c_str(), "--log=root.thresh:warning", nullptr);
}

} // namespace

std::optional<std::filesystem::path> find_simulator() {
    std::error_code error;
    auto path =
        std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / "windrow-sim";
    return access(path.c_str(), X_OK) == 0 ? std::optional(std::move(path)) : std::nullopt;
}

Prediction simulate(const Machine& machine, runtime::Mix mix, const std::string& policy,
                    runtime::Schedule recorded, std::chrono::seconds timeout) {
    const Durations durations = durations_on(machine, recorded);
    const Platform platform(machine, mix.cpus, mix.gpus);
    sweep::Child simulator(
        [&](sweep::Channel& channel) { become_simulator(channel, platform, mix); });
    Prediction predicted{unpacked<Replayed>(
        simulator.ask(packed(Recording{policy, std::move(recorded), durations}), timeout))};
    predicted.schedule.simulated = machine.name;
    predicted.bound = bound_of(predicted.schedule, durations, machine.links_of(mix.gpus)).seconds();
    predicted.assumed = assumed_share(machine, predicted.schedule);
    return predicted;
}

} // namespace windrow::lab::simulation
