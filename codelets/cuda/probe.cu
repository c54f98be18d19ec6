#include "codelets/cuda/probe.hpp"

namespace windrow::ops {
namespace {

__global__ void nothing() {}

} // namespace

std::string probe_gpu(int index) {
    cudaFuncAttributes compiled{};
    cudaError_t error = cudaSetDevice(index);
    const bool opened = error == cudaSuccess;
    error = opened ? cudaFuncGetAttributes(&compiled, nothing) : error;
    if (error == cudaSuccess) {
        return {};
    }
    cudaDeviceProp gpu{};
    cudaGetDeviceProperties(&gpu, index);
    cudaGetLastError();
    const bool busy = error == cudaErrorDevicesUnavailable || error == cudaErrorMemoryAllocation;
    const std::string why = busy ? "is busy or full"
                                 : "has compute capability " + std::to_string(gpu.major) + "." +
                                       std::to_string(gpu.minor) +
                                       ", and cannot run the kernels of this build";
    return "GPU " + std::to_string(index) + " " + why + " (" + cudaGetErrorString(error) + ")";
}

} // namespace windrow::ops
