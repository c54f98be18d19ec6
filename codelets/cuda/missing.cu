#include "codelets/cuda/launch.cuh"
#include "codelets/missing.hpp"

namespace windrow::ops {
namespace {

__global__ void fill_missing(const ResultRows rows, const std::uint64_t* const fault) {
    if (fault != nullptr && *fault == no_fault) {
        return;
    }
    const std::int64_t stride = gridDim.x * blockDim.x;
    for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < rows.count; i += stride) {
        rows.values[i] = rows.missing();
        if (rows.valid != nullptr) {
            rows.valid[i] = 0;
        }
    }
}

} // namespace

void make_missing_on_cuda(const ResultRows& rows, const std::uint64_t* fault, Device device) {
    constexpr int threads = 256;
    gpu::launch(fill_missing, lesser(divide_up(rows.count, threads), 1024), threads, 0, device,
                rows, fault);
}

} // namespace windrow::ops
