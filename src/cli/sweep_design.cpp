// The lists of a sweep, checked against the machine.
#include <cstdlib>

#include "src/cli/sweep.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {
namespace {

using runtime::Device;
using runtime::Mix;

Mix parse_mix(const std::string& text) {
    if (text == "cpu" || text == "all") {
        return runtime::usual_mix(text == "cpu" ? Device::cpu : Device::all);
    }
    if (text == "cuda") {
        return {0, runtime::usual_mix(Device::cuda).gpus};
    }
    const std::size_t plus = text.find('+');
    if (plus == std::string::npos) {
        throw Failure(Cause::usage,
                      "--workers needs CPU+CUDA counts such as 15+1, or cpu, cuda or all, not '{}'",
                      text);
    }
    const std::int64_t cpus = parse_count("--workers", text.substr(0, plus), 0);
    const std::int64_t gpus = parse_count("--workers", text.substr(plus + 1), 0);
    if (cpus + gpus == 0) {
        throw Failure(Cause::usage, "--workers {} has no worker", text);
    }
    if (const int most = runtime::starpu_build().max_cpu_workers; cpus > most) {
        throw Failure(Cause::usage, "--workers {}: this StarPU allows at most {} CPU workers", text,
                      most);
    }
    if (const int most = gpus > 0 ? runtime::usual_mix(Device::cuda).gpus : 0; gpus > most) {
        throw Failure(Cause::usage, "--workers {}: only {} GPU{} can be used", text, most,
                      most == 1 ? "" : "s");
    }
    return {static_cast<int>(cpus), static_cast<int>(gpus)};
}

Mix every_worker() {
    try {
        return runtime::usual_mix(Device::cuda);
    } catch (const Failure&) { // if it is not for want of a GPU, it comes again
        return runtime::usual_mix(Device::cpu);
    }
}

std::vector<std::string> policies_of(const std::vector<std::string>& asked) {
    std::vector<std::string> known = runtime::policy_names();
    if (std::count(asked.begin(), asked.end(), "all") > 0) {
        return known;
    }
    const char* const named = std::getenv("STARPU_SCHED");
    std::vector<std::string> policies = asked;
    if (policies.empty()) {
        policies.emplace_back(named != nullptr && *named != '\0' ? named : "windrow");
    }
    for (const std::string& policy : policies) {
        if (std::find(known.begin(), known.end(), policy) == known.end()) {
            throw Failure(Cause::usage, "unknown policy '{}'; give all, or choose from {}", policy,
                          fmt::join(known, ", "));
        }
    }
    return policies;
}

void check_resident(const std::vector<Mix>& mixes) {
    if (std::all_of(mixes.begin(), mixes.end(), [](Mix mix) { return mix.gpus == 0; })) {
        throw Failure(Cause::usage, "--data resident needs --workers with a GPU");
    }
}

} // namespace

lab::sweep::Design design_of(const SweepOptions& options) {
    lab::sweep::Design design = options.design;
    design.policies = policies_of(design.policies);
    for (const std::string& text : options.mixes) {
        design.mixes.push_back(parse_mix(text));
    }
    if (design.mixes.empty()) {
        design.mixes.push_back(every_worker());
    }
    if (std::count(design.data.begin(), design.data.end(), lab::sweep::Data::resident) > 0) {
        check_resident(design.mixes);
    }
    return design;
}

} // namespace windrow::cli
