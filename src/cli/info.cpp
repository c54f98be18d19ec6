// info: the machine, the workers and the build.
#include <array>

#include <fmt/ranges.h>
#include <starpu.h>

#include "codelets/cpu/kernels.hpp"
#include "config.h"
#include "src/cli/commands.hpp"
#include "src/cli/process.hpp"
#include "src/io/arrow/arrow_files.hpp"
#include "src/lab/simulation/simulate.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::cli {
namespace {

std::string size_text(std::uint64_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
    auto size = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; size >= 1024 && unit + 1 < units.size(); ++unit) {
        size /= 1024;
    }
    return bytes == 0 ? "unknown" : fmt::format("{:.4g} {}", size, units.at(unit));
}

void warn_about_unused_hardware(const std::string& why_no_gpu) {
    const runtime::Topology& machine = runtime::topology();
    const runtime::StarpuBuild build = runtime::starpu_build();
    if (machine.nvidia_gpus > 0 && !build.cuda) {
        notice("warning: this machine has a GPU, but this build has no CUDA; install the CUDA "
               "toolkit and run scripts/run, which builds a StarPU that has it");
    } else if (machine.nvidia_gpus > 0 && runtime::cuda_workers() == 0) {
        notice("warning: " + why_no_gpu);
    }
    if (machine.usable_cores > build.max_cpu_workers) {
        notice(
            fmt::format("warning: this StarPU can use only {} of the {} cores; scripts/run builds "
                        "one that uses up to 256",
                        build.max_cpu_workers, machine.usable_cores));
    }
}

} // namespace

void run(const InfoOptions& /*options*/) {
    std::string why_no_gpu;
    const auto started = start_everything(why_no_gpu);
    const runtime::Topology& machine = runtime::topology();
    const runtime::StarpuBuild build = runtime::starpu_build();

    std::string text;
    const auto line = [&](std::string_view label, std::string_view value) {
        text += fmt::format("{:<14}{}\n", label, value);
    };
    line("windrow", PACKAGE_VERSION);
    line("StarPU", fmt::format("{}, {} CUDA, up to {} CPU workers", build.version,
                               build.cuda ? "with" : "without", build.max_cpu_workers));
    line("processor", machine.cpu_model.empty() ? "unknown" : machine.cpu_model);
    line("topology",
         fmt::format("packages {}, NUMA nodes {}, cores {}, hardware threads {}", machine.packages,
                     machine.numa_nodes, machine.cores, machine.hardware_threads));
    line("usable cores", std::to_string(machine.usable_cores));
    line("caches",
         fmt::format("L1 {}, L2 {}, L3 {}", size_text(machine.cache_bytes[0]),
                     size_text(machine.cache_bytes[1]), size_text(machine.cache_bytes[2])));
    line("memory", size_text(machine.memory_bytes));
    line("SIMD target", fmt::format("{} (available: {})", ops::simd_target(),
                                    fmt::join(ops::simd_targets(), ", ")));
    line("workers",
         fmt::format("{} CPU, {} CUDA", runtime::cpu_workers(), runtime::cuda_workers()));
    for (int i = 0; i < runtime::cuda_workers(); ++i) {
        std::array<char, 256> name{};
        starpu_worker_get_name(starpu_worker_get_by_type(STARPU_CUDA_WORKER, i), name.data(),
                               name.size());
        line("GPU", name.data());
    }
    line("policy", runtime::running_policy());
    line("policies", fmt::format("{}", fmt::join(runtime::policy_names(), " ")));
    line("Parquet", io::arrow_status());
    std::vector<std::string> machines;
    for (const lab::simulation::Machine& known : lab::simulation::known_machines()) {
        machines.push_back(known.name);
    }
    line("machines",
         fmt::format("{}{}", fmt::join(machines, " "),
                     lab::simulation::find_simulator() ? "" : " (after scripts/setup-simgrid)"));
    line("models", started->models().path().string());
    print(text);
    warn_about_unused_hardware(why_no_gpu);
}

} // namespace windrow::cli
