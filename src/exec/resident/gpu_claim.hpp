// Memory on one GPU, promised to a job. A job acquires its columns there one by one, so all jobs
// together must not need more than it has.
#pragma once

#include <array>
#include <atomic>

#include "src/runtime/handle.hpp"

namespace windrow::engine {

class GpuClaim {
public:
    GpuClaim(unsigned node, std::size_t bytes)
        : node_(node), bytes_(bytes), fits_((claimed(node) += bytes) <= runtime::gpu_memory()) {}
    ~GpuClaim() { claimed(node_) -= bytes_; }
    GpuClaim(const GpuClaim&) = delete;
    GpuClaim& operator=(const GpuClaim&) = delete;

    unsigned node() const { return node_; }
    bool fits() const { return fits_; }

private:
    static std::atomic<std::size_t>& claimed(unsigned node) {
        static std::array<std::atomic<std::size_t>, STARPU_MAXNODES> bytes;
        return bytes[node];
    }

    unsigned node_;
    std::size_t bytes_;
    bool fits_;
};

} // namespace windrow::engine
