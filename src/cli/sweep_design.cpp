// The workers and policies of a sweep, checked against the machine.
#include <cstdlib>

#include "src/cli/sweep.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {
namespace {

using runtime::Device;
using runtime::Mix;

// Counts workers as a Runtime does, here or on a simulated machine.
class Mixes {
public:
    explicit Mixes(const std::optional<lab::simulation::Machine>& machine) : machine_(machine) {}

    Mix parse(const std::string& text) const {
        if (text == "cpu" || text == "all") {
            return usual(text == "cpu" ? Device::cpu : Device::all);
        }
        if (text == "cuda") {
            return {0, usual(Device::cuda).gpus};
        }
        const std::size_t plus = text.find('+');
        if (plus == std::string::npos) {
            throw Failure(
                Cause::usage,
                "--workers needs CPU+CUDA counts such as 15+1, or cpu, cuda or all, not '{}'",
                text);
        }
        const std::int64_t cpus = parse_count("--workers", text.substr(0, plus), 0);
        const std::int64_t gpus = parse_count("--workers", text.substr(plus + 1), 0);
        if (cpus + gpus == 0) {
            throw Failure(Cause::usage, "--workers {} has no worker", text);
        }
        if (const int most = machine_ ? machine_->cores : runtime::starpu_build().max_cpu_workers;
            cpus > most) {
            throw Failure(Cause::usage, "--workers {}: {} allows at most {} CPU workers", text,
                          machine_ ? machine_->name : "this StarPU", most);
        }
        if (const int most = gpus > 0 ? usual(Device::cuda).gpus : 0; gpus > most) {
            throw Failure(Cause::usage, "--workers {}: only {} GPU{} can be used", text, most,
                          most == 1 ? "" : "s");
        }
        return {static_cast<int>(cpus), static_cast<int>(gpus)};
    }

    Mix every_worker() const {
        try {
            return usual(Device::cuda);
        } catch (const Failure&) { // if it is not for want of a GPU, it comes again
            return usual(Device::cpu);
        }
    }

private:
    static int at_most_asked(int count, const char* variable) {
        const char* const text = std::getenv(variable);
        return text == nullptr || *text == '\0' ? count
                                                : static_cast<int>(std::min<std::int64_t>(
                                                      parse_count(variable, text, 0), count));
    }

    Mix usual(Device device) const {
        if (!machine_) {
            return runtime::usual_mix(device);
        }
        const int gpus = device == Device::cpu ? 0 : at_most_asked(machine_->gpus, "STARPU_NCUDA");
        const int cpus = at_most_asked(machine_->cores - gpus, "STARPU_NCPU");
        if (device == Device::cpu ? cpus == 0 : gpus == 0) {
            throw Failure(Cause::usage, "{} has no such worker to run on", machine_->name);
        }
        return {cpus, gpus};
    }

    const std::optional<lab::simulation::Machine>& machine_;
};

} // namespace

std::vector<Mix> mixes_of(const SweepOptions& options) {
    const Mixes mixes(options.design.machine);
    std::vector<Mix> all;
    all.reserve(options.mixes.size());
    for (const std::string& text : options.mixes) {
        all.push_back(mixes.parse(text));
    }
    return all.empty() ? std::vector{mixes.every_worker()} : all;
}

std::vector<std::string> policies_of(const SweepOptions& options) {
    std::vector<std::string> policies = options.policies;
    if (std::ranges::count(policies, "all") > 0) {
        return runtime::policy_names();
    }
    if (const char* const named = std::getenv("STARPU_SCHED"); policies.empty()) {
        policies.emplace_back(named != nullptr && *named != '\0' ? named : "windrow");
    }
    if (options.design.machine) {
        return policies; // the simulator has a StarPU of its own
    }
    const std::vector<std::string> known = runtime::policy_names();
    for (const std::string& policy : policies) {
        if (std::ranges::count(known, policy) == 0) {
            throw Failure(Cause::usage, "unknown policy '{}'; give all, or choose from {}", policy,
                          fmt::join(known, ", "));
        }
    }
    return policies;
}

} // namespace windrow::cli
