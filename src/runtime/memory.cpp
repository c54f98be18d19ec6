#include "src/runtime/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include <starpu.h>

namespace windrow::runtime {
namespace {

constexpr std::size_t smallest_reused = std::size_t{32} << 10;
constexpr std::size_t largest_pinned = std::size_t{256} << 20;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::int64_t least_to_share = 32 * huge_page; // of idle memory that is allowed
constexpr std::align_val_t cache_line{64};

Bytes map(std::size_t size, bool pin) {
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
    const bool pinned = pin && size <= largest_pinned && starpu_memory_pin(start, size) == 0;
    return {start, [size, pinned](std::byte* own) {
                if (pinned) {
                    starpu_memory_unpin(own, size);
                }
                munmap(own, size);
            }};
}

// A mapping, or a part of one that is a huge page. Its size is a power of two.
struct Block {
    Bytes memory;
    std::size_t size;
    std::uint64_t idle_since = 0;
};

// Gives their memory to the system, also where another part of their page is still in use.
void unmap(std::vector<Block> blocks) {
    std::vector<Bytes::weak_type> parts;
    parts.reserve(blocks.size());
    for (Block& block : blocks) {
        parts.emplace_back(std::exchange(block.memory, {}));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (const Bytes part = parts[i].lock()) {
            // Or else Linux would fill the hole in the background, to make the page huge again.
            madvise(part.get() - reinterpret_cast<std::uintptr_t>(part.get()) % huge_page,
                    huge_page, MADV_NOHUGEPAGE);
            madvise(part.get(), blocks[i].size, MADV_DONTNEED);
        }
    }
}

class Pool {
public:
    Block take(std::size_t size) {
        std::unique_lock lock(mutex_);
        Shelf& shelf = shelf_for(size);
        if (!shelf.idle.empty()) {
            // The latest is the likeliest to be in the cache.
            Block block = std::move(shelf.idle.back());
            shelf.idle.pop_back();
            room_ += static_cast<std::int64_t>(size);
            return block;
        }
        // Small pages take ten times as long to touch, so a size that is in demand shares huge
        // ones.
        const bool shares = (shelf.mapped += size) > huge_page && idle_limit_ >= least_to_share;
        const std::size_t whole = shares ? std::max(size, huge_page) : size;
        const bool pin = pinning_users_ > 0;
        lock.unlock();
        const Bytes memory = map(whole, pin);
        if (whole > size) {
            *memory = {}; // or else several threads would each clear a page for it
        }
        for (std::size_t offset = size; offset < whole; offset += size) {
            give_back({{memory, memory.get() + offset}, size});
        }
        return {memory, size};
    }

    void give_back(Block block) {
        std::unique_lock lock(mutex_);
        room_ -= static_cast<std::int64_t>(block.size);
        block.idle_since = ++clock_;
        shelf_for(block.size).idle.push_back(std::move(block));
        trim(lock);
    }

    void count_user(int change, bool pinning, std::int64_t idle_bytes) {
        std::unique_lock lock(mutex_);
        room_ += change * idle_bytes;
        idle_limit_ += change * idle_bytes;
        pinning_users_ += pinning ? change : 0;
        std::ranges::for_each(shelves_, [](Shelf& shelf) { shelf.mapped = 0; });
        trim(lock);
    }

    void clear() {
        std::unique_lock lock(mutex_);
        trim(lock, idle_limit_);
    }

private:
    struct Shelf {
        std::deque<Block> idle;
        std::size_t mapped = 0; // bytes, since a user last came or went

        std::uint64_t oldest() const { return idle.empty() ? UINT64_MAX : idle.front().idle_since; }
    };

    Shelf& shelf_for(std::size_t size) { return shelves_[std::countr_zero(size)]; }

    // Unlocks first, since the system may take milliseconds.
    void trim(std::unique_lock<std::mutex>& lock, std::int64_t least_room = 0) {
        std::vector<Block> excess;
        while (room_ < least_room) {
            std::deque<Block>& idle = std::ranges::min_element(shelves_, {}, &Shelf::oldest)->idle;
            room_ += static_cast<std::int64_t>(idle.front().size);
            excess.push_back(std::move(idle.front()));
            idle.pop_front();
        }
        lock.unlock();
        unmap(std::move(excess));
    }

    std::mutex mutex_;
    std::array<Shelf, 64> shelves_;
    std::uint64_t clock_ = 0;
    std::int64_t idle_limit_ = 0; // bytes
    std::int64_t room_ = 0;       // for more of those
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
    Block block = pool().take(std::bit_ceil(size));
    std::byte* const start = block.memory.get();
    return {start, [block = std::move(block)](std::byte* /*start*/) mutable {
                pool().give_back(std::move(block));
            }};
}

Bytes allocate_for_caller(std::size_t size) {
    return size < smallest_reused
               ? allocate(size)
               : map((size + smallest_reused - 1) / smallest_reused * smallest_reused, false);
}

ReuseBuffers::ReuseBuffers(bool pinned, std::int64_t idle_bytes)
    : pinned_(pinned), idle_bytes_(std::min(idle_bytes, most_idle_bytes)) {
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
