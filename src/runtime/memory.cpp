#include "src/runtime/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>
#include <new>

#include <starpu.h>

namespace windrow::runtime {
namespace {

constexpr std::size_t smallest_reused = std::size_t{32} << 10;
constexpr std::size_t largest_pinned = std::size_t{256} << 20;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::align_val_t cache_line{64};

struct Mapping {
    std::byte* start;
    std::size_t size;
    bool pinned;
};

Mapping map(std::size_t size, bool pin) {
    // Huge pages need an aligned start: map more, and return the ends.
    const std::size_t slack = size >= huge_page ? huge_page : 0;
    void* const mapped = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        throw std::bad_alloc();
    }
    auto* start = static_cast<std::byte*>(mapped);
    if (slack > 0) {
        const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % huge_page;
        munmap(start, skipped);
        start += skipped;
        munmap(start + size, slack - skipped);
        madvise(start, size, MADV_HUGEPAGE);
    }
    return {start, size, pin && size <= largest_pinned && starpu_memory_pin(start, size) == 0};
}

void unmap(const Mapping& mapping) {
    if (mapping.pinned) {
        starpu_memory_unpin(mapping.start, mapping.size);
    }
    munmap(mapping.start, mapping.size);
}

class Pool {
public:
    Mapping take(std::size_t size) {
        bool pin = false;
        {
            const std::lock_guard lock(mutex_);
            // The latest is the likeliest to be in the cache.
            const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                            [&](const Mapping& idle) { return idle.size == size; });
            if (found != idle_.rend()) {
                const Mapping mapping = *found;
                idle_.erase(std::prev(found.base()));
                room_ += static_cast<std::int64_t>(size);
                return mapping;
            }
            pin = pinning_users_ > 0;
        }
        return map(size, pin);
    }

    void give_back(const Mapping& mapping) {
        const std::lock_guard lock(mutex_);
        idle_.push_back(mapping);
        room_ -= static_cast<std::int64_t>(mapping.size);
        trim();
    }

    void count_user(int change, bool pinning, std::int64_t idle_bytes) {
        const std::lock_guard lock(mutex_);
        room_ += change * idle_bytes;
        pinning_users_ += pinning ? change : 0;
        trim();
    }

    void clear() {
        const std::lock_guard lock(mutex_);
        trim(INT64_MAX);
    }

private:
    void trim(std::int64_t least_room = 0) {
        for (; room_ < least_room && !idle_.empty(); idle_.pop_front()) {
            room_ += static_cast<std::int64_t>(idle_.front().size);
            unmap(idle_.front());
        }
    }

    std::mutex mutex_;
    std::deque<Mapping> idle_;
    std::int64_t room_ = 0; // for more idle bytes
    int pinning_users_ = 0;
};

Pool& pool() {
    static Pool instance;
    return instance;
}

} // namespace

Bytes allocate(std::size_t size) {
    if (size < smallest_reused) {
        return {static_cast<std::byte*>(operator new(size, cache_line)),
                [](std::byte* start) { operator delete(start, cache_line); }};
    }
    if (size > SIZE_MAX / 4) { // as a damaged file may ask
        throw std::bad_alloc();
    }
    const Mapping mapping = pool().take(std::bit_ceil(size));
    return {mapping.start, [mapping](std::byte* /*start*/) { pool().give_back(mapping); }};
}

ReuseBuffers::ReuseBuffers(bool pinned, std::int64_t idle_bytes)
    : pinned_(pinned), idle_bytes_(std::min(idle_bytes, std::int64_t{1} << 40)) {
    pool().count_user(1, pinned_, idle_bytes_);
}

ReuseBuffers::~ReuseBuffers() { pool().count_user(-1, pinned_, idle_bytes_); }

void return_idle_memory() {
    pool().clear();
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

Pinned::Pinned(Bytes memory, std::size_t size) : size_(size) {
    // A small buffer shares its pages with others, and a page cannot be pinned twice.
    if (memory && size >= smallest_reused && starpu_cuda_worker_get_count() > 0 &&
        starpu_memory_pin(memory.get(), size) == 0) {
        memory_ = std::move(memory);
    }
}

Pinned::~Pinned() {
    if (memory_) {
        starpu_memory_unpin(memory_.get(), size_);
    }
}

} // namespace windrow::runtime
