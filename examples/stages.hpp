// What the examples with tasks of their own share.
#pragma once

#include <starpu.h>

template <class T> T* data(void* buffer) {
    return reinterpret_cast<T*>(STARPU_VECTOR_GET_PTR(buffer)); // NOLINT
}

// On a GPU if there is one, and code for it.
inline starpu_codelet stage(starpu_cpu_func_t on_cpu, starpu_cuda_func_t on_gpu) {
    starpu_codelet codelet{};
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    if (on_gpu != nullptr && starpu_cuda_worker_get_count() > 0) {
        codelet.cuda_funcs[0] = on_gpu;
        codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
    } else {
        codelet.cpu_funcs[0] = on_cpu;
    }
    return codelet;
}

inline long long bytes_on_the_bus() {
    long long total = 0;
    for (int bus = 0; bus < starpu_bus_get_count(); ++bus) {
        starpu_profiling_bus_info info{};
        starpu_bus_get_profiling_info(bus, &info);
        total += info.transferred_bytes;
    }
    return total;
}
