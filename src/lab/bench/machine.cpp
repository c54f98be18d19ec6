#include "src/lab/bench/machine.hpp"

#include <starpu.h>

#include "codelets/cpu/kernels.hpp"
#include "config.h"
#include "src/core/failure.hpp"
#include "src/runtime/handle.hpp"
#include "src/runtime/runtime.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::lab::bench {
namespace {

int gpu_worker() { return starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0); }

std::int64_t host_memory() { return runtime::topology().usable_memory_bytes; }

std::int64_t gpu_memory() {
    const std::int64_t total =
        runtime::cuda_workers() > 0 ? starpu_memory_get_total(runtime::gpu_nodes().front()) : 0;
    return total > 0 ? total : ops::endless;
}

} // namespace

std::string describe_host() {
    std::array<char, 256> gpu{"no GPU"};
    if (runtime::cuda_workers() > 0) {
        starpu_worker_get_name(gpu_worker(), gpu.data(), gpu.size());
    }
    return fmt::format("{}, {} cores, {}; {}", runtime::topology().cpu_model,
                       runtime::topology().usable_cores, ops::simd_target(), gpu.data());
}

std::string describe_machine() {
    return fmt::format("{}\nStarPU {}, policy {}, workers: {} CPU, {} CUDA\n", describe_host(),
                       runtime::starpu_build().version, runtime::running_policy(),
                       runtime::cpu_workers(), runtime::cuda_workers());
}

std::unique_ptr<Gpu> open_gpu() {
#ifdef WINDROW_CUDA
    if (runtime::cuda_workers() > 0) {
        return open_cuda_gpu(starpu_worker_get_devid(gpu_worker()));
    }
#endif
    return nullptr;
}

std::int64_t least_memory() { return std::min(host_memory(), gpu_memory()); }

void check_room(const Case& test) {
    const Work& work = test.work;
    const auto require = [&](std::int64_t bytes, std::int64_t memory, const char* whose) {
        if (bytes > memory / 4 * 3) {
            throw Failure(Cause::system,
                          "{} needs {} MiB, which is over three quarters of the {} {} MiB; choose "
                          "a smaller size",
                          test.name, bytes >> 20, whose, memory >> 20);
        }
    };
    // A ceiling copies the values, and the cores' results are kept to compare a GPU's with.
    const std::int64_t bytes = std::max(work.traffic(), 2 * work.data.value_bytes());
    const bool on_gpu = test.place != Place::cores;
    require(bytes + (on_gpu ? work.outputs() * sizeof(double) : 0), host_memory(), "host's");
    require(on_gpu ? bytes : 0, gpu_memory(), "GPU's");
    if (test.place == Place::resident && work.data.rows > UINT32_MAX) {
        throw Failure(Cause::usage, "{} has {} rows, but a StarPU vector holds fewer than 2^32",
                      test.name, work.data.rows);
    }
}

} // namespace windrow::lab::bench
