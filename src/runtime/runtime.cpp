#include "src/runtime/runtime.hpp"

#include <langinfo.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <deque>
#include <mutex>

#include <fmt/ranges.h>
#include <starpu.h>

#include "codelets/cpu/kernels.hpp"
#include "codelets/cuda/probe.hpp"
#include "codelets/environment.hpp"
#include "config.h"
#include "src/core/failure.hpp"
#include "src/runtime/affinity.hpp"
#include "src/runtime/current_gpu.hpp"
#include "src/runtime/policy.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::runtime {
namespace {

std::atomic<bool> runtime_is_ours = false;
std::optional<Mix> assumed_mix;

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

std::optional<int> count_variable(const char* name) {
    if (!is_set(name)) {
        return std::nullopt;
    }
    const std::string_view text = std::getenv(name);
    int count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc() || end != text.end() || count < 0) {
        throw Failure(Cause::usage, "{} must be a whole number, 0 or more, not '{}'", name, text);
    }
    return count;
}

void check_environment() {
    // Shell scripts write VARIABLE= to mean "not set"; StarPU would read it as 0.
    for (const char* name : {"STARPU_SCHED", "STARPU_NCPU", "STARPU_NCUDA"}) {
        if (is_set(name) && *std::getenv(name) == '\0') {
            unsetenv(name);
        }
    }
    for (const char* name :
         {"STARPU_NCPU", "STARPU_NCPUS", "STARPU_NCUDA", "STARPU_NOPENCL", "STARPU_RESERVE_NCPU",
          "STARPU_CALIBRATE", "STARPU_BUS_CALIBRATE", "STARPU_PREFETCH", "STARPU_PROFILING",
          "STARPU_SILENT", "STARPU_CUDA_PIPELINE", "STARPU_NWORKER_PER_CUDA",
          "STARPU_WORKERS_NOBIND", "STARPU_WORKERS_GETBIND", "STARPU_LIMIT_CUDA_MEM",
          "STARPU_LIMIT_CPU_MEM", "STARPU_WORKER_STATS", "STARPU_BUS_STATS"}) {
        count_variable(name);
    }
    choose_simd();
}

// The GPUs that StarPU counts and calibrates, whether or not it has workers on them.
int listed_gpus() {
    int count = 0;
#ifdef WINDROW_CUDA
    count = cudaGetDeviceCount(&count) == cudaSuccess ? std::min(count, STARPU_MAXCUDADEVS) : 0;
#endif
    return count;
}

// After a fork, CUDA still lists the parent's GPUs, but fails in all else.
bool gpus_lost_in_fork() {
#ifdef WINDROW_CUDA
    int mode = 0;
    return listed_gpus() > 0 &&
           cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, 0) == cudaErrorInitializationError;
#else
    return false;
#endif
}

bool predicts(std::string_view policy) {
    return policy.find("dm") != policy.npos || policy.find("heft") != policy.npos;
}

struct Gpus {
    int count = 0;
    std::string why_none;
};

Gpus find_gpus(Device device) {
    const std::optional<int> limit = count_variable("STARPU_NCUDA");
    if (!may_use_gpu(device)) {
        return {};
    }
    if (limit == 0) {
        return {0, "STARPU_NCUDA is 0"};
    }
    if (gpus_lost_in_fork()) {
        return {0, "this process was forked after CUDA had started"};
    }
#ifdef WINDROW_CUDA
    int count = 0;
    if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
        return {0, topology().nvidia_gpus == 0 ? "this machine has no NVIDIA GPU"
                                               : cudaGetErrorString(error)};
    }
    count = std::min({count, limit.value_or(count), STARPU_MAXCUDADEVS});
    // StarPU takes the first few.
    const KeepCurrentGpu keep;
    for (int index = 0; index < count; ++index) {
        if (std::string why = ops::probe_gpu(index); !why.empty()) {
            return {index, std::move(why)};
        }
    }
    return {count, "CUDA found none"};
#else
    return {0, "this windrow was built without CUDA (see 'windrow info')"};
#endif
}

int count_cpu_workers(Device device, int gpus) {
    std::optional<int> asked = count_variable("STARPU_NCPU");
    asked = asked ? asked : count_variable("STARPU_NCPUS");
    // Each GPU's worker occupies a core.
    const int spare =
        topology().usable_cores - gpus - count_variable("STARPU_RESERVE_NCPU").value_or(0);
    const int count = std::min(asked.value_or(std::max(spare, 1)), STARPU_MAXCPUS);
    if (count == 0 && (gpus == 0 || device == Device::all)) {
        throw Failure(Cause::usage, "STARPU_NCPU=0 leaves no worker to run {}",
                      gpus == 0 ? "on: no GPU is in use" : "the CPU's share of --device all");
    }
    return count;
}

// Sets a variable unless the user has, until destroyed. Child processes and a later start of
// StarPU by the host program must not inherit our choices.
class Default {
public:
    Default(const char* name, const std::string& value, bool force = false) : name_(name) {
        if (is_set(name)) {
            before_ = std::getenv(name);
        }
        setenv(name, value.c_str(), force ? 1 : 0);
    }
    ~Default() {
        if (before_) {
            setenv(name_, before_->c_str(), 1);
        } else {
            unsetenv(name_);
        }
    }
    Default(const Default&) = delete;
    Default& operator=(const Default&) = delete;

private:
    const char* name_;
    std::optional<std::string> before_;
};

} // namespace

void choose_simd() {
    if (const char* const simd = std::getenv("WINDROW_SIMD");
        simd != nullptr && *simd != '\0' && !ops::use_simd_target(simd)) {
        throw Failure(Cause::usage,
                      "WINDROW_SIMD={} is not a known instruction set for this CPU; choose from {}",
                      simd, fmt::join(ops::simd_targets(), ", "));
    }
}

bool may_use_gpu(Device device) {
    const auto has_value = [](const char* name) { return is_set(name) && *std::getenv(name) != 0; };
    const auto experiments = {"STARPU_SCHED", "STARPU_NCPU", "STARPU_NCPUS", "STARPU_NCUDA"};
    return device == Device::automatic
               ? std::any_of(experiments.begin(), experiments.end(), has_value)
               : device != Device::cpu;
}

Mix usual_mix(Device device) {
    check_environment();
    const Gpus gpus = find_gpus(device);
    if (gpus.count == 0 && (device == Device::cuda || device == Device::all)) {
        throw Failure(Cause::system, "no CUDA GPU to run on: {}", gpus.why_none);
    }
    return {count_cpu_workers(device, gpus.count), gpus.count};
}

Runtime::Runtime(Device device, const Workers& workers) {
    // The workers inherit these two, and StarPU reads and writes its files in this thread's locale.
    const codelets::StandardEnvironment standard;
    const Untied untied;
    std::deque<Default> chosen;
    if (workers.policy) {
        chosen.emplace_back("STARPU_SCHED", *workers.policy, true);
    }
    for (const auto& [name, count] :
         {std::pair{"STARPU_NCPU", workers.cpus}, {"STARPU_NCUDA", workers.gpus}}) {
        if (count) {
            chosen.emplace_back(name, std::to_string(*count), true);
        }
    }
    const auto [cpus, gpus] = usual_mix(device);
    starpu_sched_policy& policy =
        is_set("STARPU_SCHED") ? policy_named(std::getenv("STARPU_SCHED")) : windrow_policy();
    models_.emplace(fmt::format("starpu-{}-{}cpu-{}gpu", starpu_build().version,
                                topology().hardware_threads, listed_gpus()));

    const Default folder("STARPU_PERF_MODEL_DIR", models_->path(), true);
    // StarPU 1.4 would otherwise prefer a calibration that it finds under the home folder.
    const Default home("XDG_CACHE_HOME", models_->path(), true);
    const Default silent("STARPU_SILENT", "1");
    const Default cpu_count("STARPU_NCPU", std::to_string(cpus), true);
    const Default gpu_count("STARPU_NCUDA", std::to_string(gpus), true);
    // Or else an idle GPU copies intermediate columns to the host, in case it should need the room.
    const Default no_write_back("STARPU_MINIMUM_CLEAN_BUFFERS", "0");
    const Default no_opencl("STARPU_NOPENCL", "0");
    // StarPU remembers that an earlier start had a GPU, and would ask CUDA for host memory.
    const Default unpinned("STARPU_DISABLE_PINNING", gpus == 0 ? "1" : "0", gpus == 0);
    // Bound workers would all start from core 0, in every process, and leave the affinity mask.
    const bool binding_asked = is_set("STARPU_WORKERS_CPUID") || is_set("STARPU_WORKERS_COREID") ||
                               is_set("STARPU_WORKERS_GETBIND");
    const Default unbound("STARPU_WORKERS_NOBIND", binding_asked ? "0" : "1");
    // Listing the PCI devices is half of a short run, and only tells where GPUs are.
    if (listed_gpus() == 0) {
        chosen.emplace_back("HWLOC_COMPONENTS", "-linuxio,-pci,-opencl,-gl");
    }

    // StarPU is handed the policy itself, and would warn about a name that it does not know.
    const Default unnamed("STARPU_SCHED", "");
    unsetenv("STARPU_SCHED");

    starpu_conf conf{};
    starpu_conf_init(&conf);
    conf.sched_policy = &policy;
    conf.catch_signals = 0;
    // StarPU would begin to time a model's tasks when it first lacks a prediction, and can then
    // abort on one that was already running.
    if (policy.policy_name != nullptr && predicts(policy.policy_name)) {
        conf.calibrate = std::max(conf.calibrate, 1);
    }
    const std::lock_guard lock(*models_);
    models_->review_calibration();
    if (gpus_lost_in_fork() && !models_->has_bus_calibration(listed_gpus())) {
        throw Failure(Cause::system,
                      "this process was forked after CUDA had started, so StarPU cannot measure "
                      "its GPUs; make a call or a session once before forking");
    }
    const KeepCurrentGpu keep; // StarPU measures each GPU from this thread
    runtime_is_ours = true;
    if (const int error = starpu_init(&conf); error != 0) {
        runtime_is_ours = false;
        throw Failure(Cause::system, "StarPU did not start: {}", std::strerror(-error));
    }
    models_->approve_calibration();
    starpu_do_schedule(); // graph_test holds all tasks back until this
}

Runtime::~Runtime() {
    const codelets::StandardEnvironment standard;
    starpu_task_wait_for_all();
    std::optional<Pause> idle(std::in_place); // spinning would slow whoever holds the lock
    const std::lock_guard lock(*models_);
    idle.reset();
    rouse_workers();
    models_->keep_edits();
    starpu_shutdown();
    runtime_is_ours = false;
    models_->approve_calibration();
}

bool Runtime::running() { return runtime_is_ours; }

Pause::Pause() { starpu_pause(); }

Pause::~Pause() { starpu_resume(); }

AssumedWorkers::AssumedWorkers(Mix mix) { assumed_mix = mix; }

AssumedWorkers::~AssumedWorkers() { assumed_mix.reset(); }

std::optional<Mix> AssumedWorkers::mix() { return assumed_mix; }

StarpuBuild starpu_build() {
    StarpuBuild build{
        fmt::format("{}.{}.{}", STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION),
        STARPU_MAXCPUS};
#ifdef WINDROW_CUDA
    build.cuda = true;
#endif
    return build;
}

int cpu_workers() { return static_cast<int>(starpu_cpu_worker_get_count()); }

int cuda_workers() { return static_cast<int>(starpu_cuda_worker_get_count()); }

bool can_keep_models() {
    const auto has_point = [](locale_t locale) {
        const locale_t before = uselocale(locale);
        const bool point = std::string_view(nl_langinfo(RADIXCHAR)) == ".";
        uselocale(before);
        return point;
    };
    // It may be stopped by this thread, or by one without a locale of its own.
    return Runtime::running() ||
           (has_point(LC_GLOBAL_LOCALE) && codelets::as_host([&] { return has_point(nullptr); }));
}

bool on_worker() { return starpu_is_initialized() != 0 && starpu_worker_get_id() >= 0; }

std::string running_policy() { return starpu_sched_ctx_get_sched_policy(0)->policy_name; }

bool policy_predicts() { return predicts(running_policy()); }

} // namespace windrow::runtime
