#include "src/lab/bench/gpu.hpp"

#include "src/lab/bench/gpu_ways.cuh"

namespace windrow::lab::bench {
namespace {

__global__ void copy_vectors(uint4* to, const uint4* from, std::int64_t count) {
    if (thread_row() < count) {
        to[thread_row()] = from[thread_row()];
    }
}

// Sums are as wide as windrow's.
template <class T>
cudaError_t cub_reduce(void* scratch, std::size_t& bytes, CubFunction function, const T* values,
                       std::int64_t rows, void* total) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    switch (function) {
    case CubFunction::min:
        return cub::DeviceReduce::Min(scratch, bytes, values, static_cast<T*>(total), rows);
    case CubFunction::max:
        return cub::DeviceReduce::Max(scratch, bytes, values, static_cast<T*>(total), rows);
    default:
        return cub::DeviceReduce::Sum(scratch, bytes, values, static_cast<Wide*>(total), rows);
    }
}

void finish(const char* action) {
    check_cuda(cudaGetLastError(), action);
    check_cuda(cudaStreamSynchronize(nullptr), action);
}

class CudaGpu final : public Gpu {
public:
    explicit CudaGpu(int device) {
        check_cuda(cudaSetDevice(device), "select the GPU");
        const auto attribute = [&](cudaDeviceAttr which) {
            int value = 0;
            check_cuda(cudaDeviceGetAttribute(&value, which, device), "describe the GPU");
            return value;
        };
        resident_blocks_ = attribute(cudaDevAttrMultiProcessorCount) *
                           (attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / block_threads);
        check_cuda(cudaStreamCreateWithFlags(&other_stream_, cudaStreamNonBlocking),
                   "create a stream");
    }
    ~CudaGpu() override { cudaStreamDestroy(other_stream_); }

    std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
        std::byte* memory = nullptr;
        check_cuda(cudaMalloc(&memory, bytes),
                   ("allocate " + std::to_string(bytes) + " bytes").c_str());
        return {memory, [](std::byte* start) { cudaFree(start); }};
    }

    void copy(void* to, const void* from, std::size_t bytes) override {
        check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copy");
        finish("copy");
    }

    void copy_two_at_once(void* to, const void* from, void* other_to, const void* other_from,
                          std::size_t bytes) override {
        check_cuda(cudaMemcpyAsync(other_to, other_from, bytes, cudaMemcpyDefault, other_stream_),
                   "copy");
        copy(to, from, bytes);
        check_cuda(cudaStreamSynchronize(other_stream_), "copy");
    }

    void copy_by_kernel(void* to, const void* from, std::size_t bytes) override {
        const std::int64_t count = bytes / sizeof(uint4);
        copy_vectors<<<blocks_for(count, block_threads), block_threads>>>(
            static_cast<uint4*>(to), static_cast<const uint4*>(from), count);
        finish("run the copy kernel");
    }

    void call_cub(CubFunction function, ops::Type type, const void* values, std::int64_t rows,
                  void* total) override {
        const auto call = [&]<class T>(T /*type*/) {
            scratch_.lend_to_cub([&](void* memory, std::size_t& bytes) {
                return cub_reduce(memory, bytes, function, static_cast<const T*>(values), rows,
                                  total);
            });
        };
        if (ops::size_of(type) == sizeof(double)) {
            call(double{});
        } else if (ops::is_float(type)) {
            call(float{});
        } else {
            call(std::uint32_t{});
        }
        finish("run CUB's reduction");
    }

    void reduce(Way way, const Reduction& reduction, void* total) override {
        visit_reduction(reduction, [&]<class Load, class Op>(Load load, Op /*op*/) {
            GpuWays<Load, Op>{load, reduction.rows, static_cast<TotalOf<Op>*>(total), scratch_,
                              resident_blocks_}
                .launch(way);
        });
        finish("run a reduction");
    }

private:
    Scratch scratch_{*this};
    int resident_blocks_ = 0;
    cudaStream_t other_stream_ = nullptr;
};

} // namespace

std::unique_ptr<Gpu> open_cuda_gpu(int device) { return std::make_unique<CudaGpu>(device); }

} // namespace windrow::lab::bench
