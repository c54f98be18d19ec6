// Memory on one GPU, promised to a job. A job acquires its columns there one by one, so all jobs
// together must not need more than it has.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "src/runtime/current_gpu.hpp"
#include "src/runtime/handle.hpp"

namespace windrow::engine {

class GpuClaim {
public:
    GpuClaim(unsigned node, std::size_t bytes)
        : node_(node), bytes_(bytes), all_(claimed(node) += bytes),
          obtainable_(runtime::obtainable_memory(node)) {}
    ~GpuClaim() { claimed(node_) -= bytes_; }
    GpuClaim(const GpuClaim&) = delete;
    GpuClaim& operator=(const GpuClaim&) = delete;

    unsigned node() const { return node_; }
    bool fits() const { return all_ <= std::min(runtime::gpu_memory(), obtainable_); }
    // Whether others have left so little that StarPU might wait for ever even for a small task.
    bool is_crowded() const {
        return obtainable_ < std::min({all_, runtime::gpu_memory(), std::size_t{4} << 30});
    }

private:
    static std::atomic<std::size_t>& claimed(unsigned node) {
        static std::array<std::atomic<std::size_t>, STARPU_MAXNODES> bytes;
        return bytes[node];
    }

    unsigned node_;
    std::size_t bytes_;
    std::size_t all_; // with those of the jobs in flight
    std::size_t obtainable_;
};

} // namespace windrow::engine
