// Host memory for rows and results. Large buffers are reused, and pinned when a GPU reads them.
#pragma once

#include <cstddef>
#include <memory>

namespace windrow::runtime {

using Bytes = std::shared_ptr<std::byte>;

// Uninitialised and aligned to 64 bytes. Thread-safe.
Bytes allocate(std::size_t size);

// While one of these lives, freed buffers are kept for reuse: touching and pinning fresh memory
// costs more than any kernel. With `pinned`, StarPU must run for as long as it lives.
class ReuseBuffers {
public:
    explicit ReuseBuffers(bool pinned);
    ~ReuseBuffers();
    ReuseBuffers(const ReuseBuffers&) = delete;
    ReuseBuffers& operator=(const ReuseBuffers&) = delete;

private:
    bool pinned_;
};

} // namespace windrow::runtime
