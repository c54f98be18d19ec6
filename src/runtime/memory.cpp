#include "src/runtime/memory.hpp"

#include <sys/mman.h>

#include <bit>
#include <map>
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
            if (const auto after = idle_.upper_bound(size);
                after != idle_.begin() && std::prev(after)->first == size) {
                return idle_.extract(std::prev(after)).mapped(); // the latest: likely in cache
            }
            pin = pinning_users_ > 0;
        }
        return map(size, pin);
    }

    void give_back(const Mapping& mapping) {
        const std::lock_guard lock(mutex_);
        if (users_ > 0) {
            idle_.emplace(mapping.size, mapping);
        } else {
            unmap(mapping);
        }
    }

    void count_user(int change, bool pinning) {
        const std::lock_guard lock(mutex_);
        users_ += change;
        pinning_users_ += pinning ? change : 0;
        if (users_ == 0) {
            for (const auto& [size, mapping] : idle_) {
                unmap(mapping);
            }
            idle_.clear();
        }
    }

private:
    std::mutex mutex_;
    std::multimap<std::size_t, Mapping> idle_;
    int users_ = 0;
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
    const Mapping mapping = pool().take(std::bit_ceil(size));
    return {mapping.start, [mapping](std::byte* /*start*/) { pool().give_back(mapping); }};
}

ReuseBuffers::ReuseBuffers(bool pinned) : pinned_(pinned) { pool().count_user(1, pinned_); }

ReuseBuffers::~ReuseBuffers() { pool().count_user(-1, pinned_); }

} // namespace windrow::runtime
