// Starts kernels on the caller's stream.
#pragma once

#include <climits>
#include <stdexcept>
#include <string>

#include "../ops/job.hpp"

namespace windrow::ops::gpu {

constexpr std::size_t usual_shared_bytes = 48 * 1024;

inline void check(cudaError_t error) {
    if (error != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(error));
    }
}

// The most that a thread block can have, on every GPU: 64 KiB at compute capability 7.5.
inline std::size_t& shared_limit() {
    static std::size_t limit = [] {
        int count = 0;
        int least = INT_MAX;
        cudaGetDeviceCount(&count);
        for (int index = 0, own = 0; index < count; ++index) {
            cudaDeviceGetAttribute(&own, cudaDevAttrMaxSharedMemoryPerBlockOptin, index);
            least = own < least ? own : least;
        }
        return static_cast<std::size_t>(least);
    }();
    return limit;
}

// Launches `kernel`, allowing it more shared memory than usual when it needs that.
template <class... Arguments>
void launch(void (*kernel)(Arguments...), std::int64_t blocks, int threads,
            std::size_t shared_bytes, Device device, const Arguments&... arguments) {
    if (blocks <= 0) {
        return;
    }
    if (shared_bytes > shared_limit()) {
        throw std::runtime_error("a kernel needs " + std::to_string(shared_bytes) +
                                 " bytes of shared memory, and a GPU has only " +
                                 std::to_string(shared_limit()));
    }
    if (shared_bytes > usual_shared_bytes) {
        // The limit belongs to the kernel, not the launch, so every thread must ask for the same.
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_limit()));
    }
    kernel<<<static_cast<unsigned>(blocks), threads, shared_bytes,
             static_cast<cudaStream_t>(device.stream)>>>(arguments...);
}

// Launches a small kernel that begins with await_earlier_kernels(). From compute capability 9 on,
// it starts beside the one before, which saves most of its time.
template <class... Arguments>
void launch_early(void (*kernel)(Arguments...), std::int64_t blocks, int threads,
                  std::size_t shared_bytes, Device device, const Arguments&... arguments) {
    cudaFuncAttributes compiled{};
    cudaFuncGetAttributes(&compiled, kernel);
    if (compiled.ptxVersion < 90 || blocks <= 0 || shared_bytes > usual_shared_bytes) {
        return launch(kernel, blocks, threads, shared_bytes, device, arguments...);
    }
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{static_cast<unsigned>(blocks),
                                    static_cast<unsigned>(threads),
                                    shared_bytes,
                                    static_cast<cudaStream_t>(device.stream),
                                    &early,
                                    1};
    cudaLaunchKernelEx(&config, kernel, arguments...);
}

// Lets a kernel that is launched early start, once all blocks of this one have called this.
__device__ inline void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Must precede any use of global memory. It also admits the next kernel.
__device__ inline void await_earlier_kernels() {
    admit_next_kernel();
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

} // namespace windrow::ops::gpu
