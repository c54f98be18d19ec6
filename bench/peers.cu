#include "bench/peers.hpp"

#include <stdexcept>

#include <cub/device/device_reduce.cuh>

namespace windrow::bench {
namespace {

void check(cudaError_t error) {
    if (error != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(error));
    }
}

constexpr std::size_t scratch_bytes = 16 << 20;

char* allocate_once() {
    char* memory = nullptr;
    check(cudaMalloc(&memory, scratch_bytes + sizeof(double)));
    return memory;
}

__global__ void copy_vectors(const uint4* from, uint4* to, std::size_t count) {
    if (const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count) {
        to[i] = from[i];
    }
}

} // namespace

const void* cub_sum(ops::Type type, const void* values, std::int64_t rows) {
    static char* const scratch = allocate_once();
    char* const total = scratch + scratch_bytes;
    ops::visit(type, [&](auto zero) {
        using T = decltype(zero);
        using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
        std::size_t bytes = scratch_bytes;
        check(cub::DeviceReduce::Sum(scratch, bytes, static_cast<const T*>(values),
                                     reinterpret_cast<Wide*>(total), rows));
    });
    check(cudaStreamSynchronize(nullptr));
    return total;
}

void device_copy(const void* from, void* to, std::size_t bytes, bool by_kernel) {
    if (by_kernel) {
        const std::size_t count = bytes / sizeof(uint4);
        copy_vectors<<<(count + 255) / 256, 256>>>(static_cast<const uint4*>(from),
                                                   static_cast<uint4*>(to), count);
        check(cudaGetLastError());
    } else {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice));
    }
    check(cudaStreamSynchronize(nullptr));
}

} // namespace windrow::bench
