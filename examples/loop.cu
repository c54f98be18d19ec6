// A pipeline in a loop: our producer fills one handle again and again, windrow continues a rolling
// mean over it, and our consumer checks each chunk of means. The loop only submits, and with a GPU
// no row leaves it. Without nvcc, compile this file as C++.
#include <cstdint>
#include <cstdio>

#include <starpu.h>
#include <windrow/windrow.hpp>

#include "stages.hpp"

namespace {

constexpr unsigned chunk_rows = 1 << 16;
constexpr unsigned chunks = 100;
constexpr unsigned width = 100'000; // wider than a chunk

unsigned first_row(void* argument) {
    unsigned row = 0;
    starpu_codelet_unpack_args(argument, &row);
    return row;
}

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

// The series is 0, 1, 2, ... The outcome says how the job went, without anyone waiting for it.
ANYWHERE bool is_right(const double* means, const windrow_outcome* outcome, unsigned first,
                       unsigned i) {
    const unsigned row = first + i;
    return outcome->status == WINDROW_OK && i < outcome->result_rows &&
           (row < width - 1 || means[i] == row - (width - 1) / 2.0);
}

void produce_on_cpu(void** buffers, void* argument) {
    const unsigned first = first_row(argument);
    for (unsigned i = 0; i < chunk_rows; ++i) {
        data<double>(buffers[0])[i] = first + i;
    }
}

void consume_on_cpu(void** buffers, void* argument) {
    const unsigned first = first_row(argument);
    for (unsigned i = 0; i < chunk_rows; ++i) {
        *data<unsigned>(buffers[2]) +=
            is_right(data<double>(buffers[0]), data<windrow_outcome>(buffers[1]), first, i) ? 1 : 0;
    }
}

#ifdef __CUDACC__
__global__ void produce(double* chunk, unsigned first) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    chunk[i] = first + i;
}

__global__ void consume(const double* means, const windrow_outcome* outcome, unsigned* right,
                        unsigned first) {
    if (is_right(means, outcome, first, blockIdx.x * blockDim.x + threadIdx.x)) {
        atomicAdd(right, 1);
    }
}

void produce_on_gpu(void** buffers, void* argument) {
    produce<<<chunk_rows / 256, 256, 0, starpu_cuda_get_local_stream()>>>(data<double>(buffers[0]),
                                                                          first_row(argument));
}

void consume_on_gpu(void** buffers, void* argument) {
    consume<<<chunk_rows / 256, 256, 0, starpu_cuda_get_local_stream()>>>(
        data<double>(buffers[0]), data<windrow_outcome>(buffers[1]), data<unsigned>(buffers[2]),
        first_row(argument));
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
    unsigned right = 0;
    starpu_data_handle_t chunk = nullptr;
    starpu_data_handle_t means = nullptr;
    starpu_data_handle_t count = nullptr;
    windrow::Options options;
    starpu_vector_data_register(&chunk, -1, 0, chunk_rows, sizeof(double));
    starpu_vector_data_register(&means, -1, 0, chunk_rows, sizeof(double));
    starpu_vector_data_register(&options.outcome, -1, 0, 1, sizeof(windrow_outcome));
    starpu_vector_data_register(&count, STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(&right), 1,
                                sizeof right);

    int error = 0;
    {
        const windrow::Plan plan(windrow::Query::rolling("mean", width),
                                 {windrow::field<double>()});
        windrow::Series series(plan);
        for (unsigned first = 0; first < chunks * chunk_rows; first += chunk_rows) {
            error |= starpu_task_insert(&producer, STARPU_W, chunk, STARPU_VALUE, &first,
                                        sizeof first, 0);
            series.submit({chunk}, {means}, options);
            error |= starpu_task_insert(&consumer, STARPU_R, means, STARPU_R, options.outcome,
                                        STARPU_RW, count, STARPU_VALUE, &first, sizeof first, 0);
        }
    }
    starpu_task_wait_for_all();

    for (starpu_data_handle_t handle : {count, options.outcome, means, chunk}) {
        starpu_data_unregister(handle);
    }
    const long long moved = bytes_on_the_bus();
    const bool on_gpu = producer.cuda_funcs[0] != nullptr;
    std::printf("on the %s: %u of %u means are right; %lld bytes crossed the bus\n",
                on_gpu ? "GPU" : "CPU", right, chunks * chunk_rows, moved);
    starpu_shutdown();
    return error == 0 && right == chunks * chunk_rows && (!on_gpu || moved < 100LL * chunks) ? 0
                                                                                             : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
