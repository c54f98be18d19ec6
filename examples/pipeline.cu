// Three stages: our producer, windrow's rolling mean, and our consumer. With a GPU, the column is
// made there and never leaves it. Without nvcc, compile this file as C++.
#include <cstdio>

#include <starpu.h>
#include <windrow/windrow.hpp>

#include "stages.hpp"

namespace {

constexpr unsigned rows = 1 << 24;
constexpr unsigned width = 1000;

// The producer writes 0, 1, 2, ..., and the consumer counts the means that are not as they should
// be.
void produce_on_cpu(void** buffers, void* /*argument*/) {
    for (unsigned i = 0; i < rows; ++i) {
        data<double>(buffers[0])[i] = i;
    }
}

void consume_on_cpu(void** buffers, void* /*argument*/) {
    for (unsigned i = width - 1; i < rows; ++i) {
        *data<unsigned>(buffers[1]) += data<double>(buffers[0])[i] != i - (width - 1) / 2.0 ? 1 : 0;
    }
}

#ifdef __CUDACC__
__global__ void produce(double* column) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    column[i] = i;
}

__global__ void consume(const double* means, unsigned* wrong) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= width - 1 && means[i] != i - (width - 1) / 2.0) {
        atomicAdd(wrong, 1);
    }
}

void produce_on_gpu(void** buffers, void* /*argument*/) {
    produce<<<rows / 256, 256, 0, starpu_cuda_get_local_stream()>>>(data<double>(buffers[0]));
}

void consume_on_gpu(void** buffers, void* /*argument*/) {
    consume<<<rows / 256, 256, 0, starpu_cuda_get_local_stream()>>>(data<double>(buffers[0]),
                                                                    data<unsigned>(buffers[1]));
}
#else
constexpr starpu_cuda_func_t produce_on_gpu = nullptr;
constexpr starpu_cuda_func_t consume_on_gpu = nullptr;
#endif

} // namespace

int main() try {
    if (starpu_init(nullptr) != 0) {
        return 1;
    }
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    starpu_codelet producer = stage(produce_on_cpu, produce_on_gpu);
    starpu_codelet consumer = stage(consume_on_cpu, consume_on_gpu);
    unsigned wrong = 0;
    starpu_data_handle_t column = nullptr;
    starpu_data_handle_t means = nullptr;
    starpu_data_handle_t verdict = nullptr;
    starpu_vector_data_register(&column, -1, 0, rows, sizeof(double));
    starpu_vector_data_register(&means, -1, 0, rows, sizeof(double));
    starpu_vector_data_register(&verdict, STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(&wrong), 1,
                                sizeof wrong);

    const windrow::Plan plan(windrow::Query::rolling("mean", width), {windrow::field<double>()});
    int error = starpu_task_insert(&producer, STARPU_W, column, 0);
    const windrow::Job job = plan.submit({column}, {means});
    error |= starpu_task_insert(&consumer, STARPU_R, means, STARPU_RW, verdict, 0);
    job.wait();

    starpu_data_unregister(verdict);
    starpu_data_unregister(means);
    starpu_data_unregister(column);
    const long long moved = bytes_on_the_bus();
    const bool on_gpu = producer.cuda_funcs[0] != nullptr;
    std::printf("on the %s: %u wrong means; %lld bytes crossed the bus for a column of %zu\n",
                on_gpu ? "GPU" : "CPU", wrong, moved, rows * sizeof(double));
    starpu_shutdown();
    return error == 0 && wrong == 0 && (!on_gpu || moved < 1000) ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
