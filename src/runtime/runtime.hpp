// Starts and stops StarPU for a process in which windrow owns it.
#pragma once

#include <optional>
#include <string>

#include "src/runtime/model_folder.hpp"
#include "src/runtime/policies.hpp"

namespace windrow::runtime {

// Which workers run aggregation tasks. Reading and writing always stay on the CPU.
enum class Device { automatic, cpu, cuda, all };

// Whether a Runtime for `device` will look for GPUs. `automatic` does if a STARPU_ variable speaks
// of the policy or the workers.
bool may_use_gpu(Device device);

// Obeys WINDROW_SIMD, as a Runtime does.
void choose_simd();

struct Mix {
    int cpus = 0;
    int gpus = 0;

    bool operator==(const Mix&) const = default;
};

// The workers that a Runtime for `device` would start. Throws if it could not.
Mix usual_mix(Device device);

// Choices that win over STARPU_SCHED, STARPU_NCPU and STARPU_NCUDA.
struct Workers {
    std::optional<std::string> policy;
    std::optional<int> cpus;
    std::optional<int> gpus;
};

// Checks the environment first, since StarPU answers most mistakes there with an abort. Sets some
// STARPU_ variables that are unset, so other threads must not read the environment meanwhile.
class Runtime {
public:
    explicit Runtime(Device device, const Workers& workers = {});
    ~Runtime();
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;

    const ModelFolder& models() const { return *models_; }
    // True while StarPU is one of these, and not a host program's.
    static bool running();

private:
    std::optional<ModelFolder> models_;
};

// Stops idle workers from spinning. Only for a runtime that we own, while no task is queued.
class Pause {
public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
};

// While one lives, work is cut into tasks as it would be for other workers, so that a simulation
// gets their task graph. The tasks still run on the workers that there are.
class AssumedWorkers {
public:
    explicit AssumedWorkers(Mix mix);
    ~AssumedWorkers();
    AssumedWorkers(const AssumedWorkers&) = delete;
    AssumedWorkers& operator=(const AssumedWorkers&) = delete;

    static std::optional<Mix> mix();
    static bool have_gpu() { return mix().value_or(Mix{}).gpus > 0; }
};

// Facts about the StarPU that windrow was built with.
struct StarpuBuild {
    std::string version;
    int max_cpu_workers = 0;
    bool cuda = false; // both StarPU and windrow have it
};
StarpuBuild starpu_build();

// Facts about a running StarPU, whoever started it.
int cpu_workers();
int cuda_workers();
std::string running_policy();
// Only policies that predict, such as dmda, consult or improve the performance models.
bool policy_predicts();
// False if a host's StarPU would write performance models with its locale's decimal comma. Runs in
// another locale abort on such files, so our tasks then go without models.
bool can_keep_models();
// True inside a task or its callback, where nothing may block.
bool on_worker();

} // namespace windrow::runtime
