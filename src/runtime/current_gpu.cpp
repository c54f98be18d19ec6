#include "src/runtime/current_gpu.hpp"

#include <starpu.h>

#include "config.h"
#include "src/core/failure.hpp"

namespace windrow::runtime {
namespace {

int current_gpu() {
    int gpu = 0;
#ifdef WINDROW_CUDA
    cudaGetDevice(&gpu);
#endif
    return gpu;
}

} // namespace

KeepCurrentGpu::KeepCurrentGpu() : before_(current_gpu()) {}

// To choose a GPU makes a context on it, so only if there is a change.
KeepCurrentGpu::~KeepCurrentGpu() {
    if (current_gpu() != before_) {
#ifdef WINDROW_CUDA
        cudaSetDevice(before_);
#endif
    }
}

std::size_t obtainable_memory([[maybe_unused]] unsigned node) {
#ifdef WINDROW_CUDA
    const KeepCurrentGpu keep;
    for (int worker = 0; worker < static_cast<int>(starpu_worker_get_count()); ++worker) {
        std::size_t free = 0;
        std::size_t total = 0;
        if (starpu_worker_get_memory_node(worker) == node &&
            cudaSetDevice(starpu_worker_get_devid(worker)) == cudaSuccess &&
            cudaMemGetInfo(&free, &total) == cudaSuccess) {
            // StarPU allocates only what leaves a tenth free.
            return free / 10 * 9 +
                   (starpu_memory_get_total(node) - starpu_memory_get_available(node));
        }
    }
#endif
    return SIZE_MAX;
}

void wait_for_stream([[maybe_unused]] int gpu, [[maybe_unused]] void* stream) {
#ifdef WINDROW_CUDA
    const KeepCurrentGpu keep;
    cudaError_t error = cudaSetDevice(gpu);
    error = error == cudaSuccess ? cudaStreamSynchronize(static_cast<cudaStream_t>(stream)) : error;
    if (error != cudaSuccess) {
        throw Failure(Cause::system, "the stream of GPU {} has failed: {}", gpu,
                      cudaGetErrorString(error));
    }
#endif
}

} // namespace windrow::runtime
