#include "src/runtime/transfer_clock.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include <starpu.h>

#include "config.h"
#include "src/runtime/nodes.hpp"

namespace windrow::runtime {

#ifdef WINDROW_CUDA
namespace {

// Null if CUDA refuses, and then the copy goes untimed.
cudaEvent_t event_on(cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    if (cudaEventCreate(&event) != cudaSuccess || cudaEventRecord(event, stream) != cudaSuccess) {
        cudaGetLastError(); // or the next task would report it
        return nullptr;
    }
    return event;
}

// Ties a GPU's clock to StarPU's.
struct Epoch {
    cudaEvent_t event;
    double time;

    explicit Epoch(cudaStream_t stream) : event(event_on(stream)) {
        cudaEventSynchronize(event);
        time = starpu_timing_now();
    }

    bool read(cudaEvent_t later, double& to) const {
        float milliseconds = 0;
        const bool known = later != nullptr && cudaEventSynchronize(later) == cudaSuccess &&
                           cudaEventElapsedTime(&milliseconds, event, later) == cudaSuccess;
        to = time + 1e3 * milliseconds;
        return known;
    }
};

struct TimedCopy {
    Transfer transfer;
    const Epoch* epoch;
    cudaEvent_t start;
    cudaEvent_t end;
};

struct TimedCopies {
    const starpu_data_copy_methods* usual = nullptr;
    starpu_data_copy_methods timing{};
    std::mutex mutex;
    std::map<cudaStream_t, Epoch> epochs;
    std::vector<TimedCopy> copies;
} timed;

int gpu_number(unsigned node) {
    const std::vector<unsigned> nodes = gpu_nodes();
    return is_gpu(node) ? static_cast<int>(std::ranges::find(nodes, node) - nodes.begin()) : nobody;
}

template <cudaMemcpyKind kind>
int timed_copy(void* from, unsigned from_node, void* to, unsigned to_node, cudaStream_t stream) {
    const auto memory = [](void* vector) {
        return reinterpret_cast<void*>(STARPU_VECTOR_GET_PTR(vector)); // NOLINT(*-int-to-ptr)
    };
    const std::size_t bytes = STARPU_VECTOR_GET_NX(from) * STARPU_VECTOR_GET_ELEMSIZE(from);
    std::unique_lock lock(timed.mutex);
    const Epoch& epoch = timed.epochs.try_emplace(stream, stream).first->second;
    lock.unlock();
    cudaEvent_t start = event_on(stream);
    const int status = starpu_cuda_copy_async_sync(memory(from), from_node, memory(to), to_node,
                                                   bytes, stream, kind);
    cudaEvent_t end = event_on(stream);
    lock.lock();
    timed.copies.push_back(
        {{gpu_number(from_node), gpu_number(to_node), static_cast<std::int64_t>(bytes)},
         &epoch,
         start,
         end});
    return status;
}

} // namespace

TransferClock::TransferClock() {
    timed.usual = starpu_interface_vector_ops.copy_methods;
    timed.timing = *timed.usual;
    timed.timing.ram_to_cuda_async = timed_copy<cudaMemcpyHostToDevice>;
    timed.timing.cuda_to_ram_async = timed_copy<cudaMemcpyDeviceToHost>;
    timed.timing.cuda_to_cuda_async = timed_copy<cudaMemcpyDeviceToDevice>;
    starpu_interface_vector_ops.copy_methods = &timed.timing;
}

TransferClock::~TransferClock() {
    starpu_interface_vector_ops.copy_methods = timed.usual;
    take_transfers();
}

std::vector<Transfer> take_transfers() {
    const std::lock_guard lock(timed.mutex);
    std::vector<Transfer> transfers;
    for (auto [transfer, epoch, start, end] : std::exchange(timed.copies, {})) {
        if (epoch->read(start, transfer.start) && epoch->read(end, transfer.end)) {
            transfers.push_back(transfer);
        }
        cudaEventDestroy(start);
        cudaEventDestroy(end);
    }
    for (const auto& [stream, epoch] : std::exchange(timed.epochs, {})) {
        cudaEventDestroy(epoch.event);
    }
    return transfers;
}
#else
TransferClock::TransferClock() = default;

TransferClock::~TransferClock() { take_transfers(); }

std::vector<Transfer> take_transfers() { return {}; }
#endif

} // namespace windrow::runtime
