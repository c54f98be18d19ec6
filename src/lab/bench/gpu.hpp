// What windrow is compared with on a GPU. None of it uses StarPU or windrow's kernels.
#pragma once

#include <memory>

#include "src/lab/bench/reductions.hpp"

namespace windrow::lab::bench {

enum class CubFunction { sum, min, max };

// Each call returns when the GPU is done, and throws if it failed.
class Gpu {
public:
    virtual ~Gpu() = default;

    virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;

    // Between any two memories.
    virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
    virtual void copy_two_at_once(void* to, const void* from, void* other_to,
                                  const void* other_from, std::size_t bytes) = 0;
    // Within the GPU, where cudaMemcpy can be slower. `bytes` is a multiple of 16.
    virtual void copy_by_kernel(void* to, const void* from, std::size_t bytes) = 0;

    // Both write at most 8 bytes to `total`, which is on the GPU like the rows. The first is only
    // for timing: to halve the kernels to compile, it reads i32 as u32, and all 64-bit types as
    // f64.
    virtual void call_cub(CubFunction function, ops::Type type, const void* values,
                          std::int64_t rows, void* total) = 0;
    virtual void reduce(Way way, const Reduction& reduction, void* total) = 0;
};

// Makes `device` the calling thread's. Defined only in a build with CUDA.
std::unique_ptr<Gpu> open_cuda_gpu(int device);

} // namespace windrow::lab::bench
