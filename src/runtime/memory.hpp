// Host memory for rows and results. Large buffers are reused, and pinned when a GPU reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "src/core/exports.hpp"

namespace windrow::runtime {

using Bytes = std::shared_ptr<std::byte>;

// Uninitialised and aligned to 64 bytes. Thread-safe.
WINDROW_FOR_MODULES Bytes allocate(std::size_t size);

// The same, but never reused or pinned, so that it may outlive StarPU.
Bytes allocate_for_caller(std::size_t size);

constexpr std::int64_t most_idle_bytes = std::int64_t{1} << 40;

// While one of these lives, freed buffers are kept for reuse: touching and pinning fresh memory
// costs more than any kernel. With `pinned`, StarPU must run for as long as it lives. Each
// one allows `idle_bytes` more of them.
class ReuseBuffers {
public:
    explicit ReuseBuffers(bool pinned, std::int64_t idle_bytes = most_idle_bytes);
    ~ReuseBuffers();
    ReuseBuffers(const ReuseBuffers&) = delete;
    ReuseBuffers& operator=(const ReuseBuffers&) = delete;

private:
    bool pinned_;
    std::int64_t idle_bytes_;
};

// Gives the system back the buffers that wait for reuse, and the free pages of the heap.
void return_idle_memory();

// Lets GPUs copy some memory at the link's full speed, if any are running. StarPU must outlive it.
class Pinned {
public:
    Pinned(Bytes memory, std::size_t size);
    ~Pinned();
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

private:
    Bytes memory_; // null if it is not pinned
    std::size_t size_;
};

} // namespace windrow::runtime
