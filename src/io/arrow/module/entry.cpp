// The one symbol that the Arrow module exports, and the memory that it is given.
#include <cstring>
#include <map>
#include <mutex>

#include <arrow/config.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

Allocate host_allocate = nullptr;

// Takes large buffers from the executable, which reuses them across threads. Arrow's allocators,
// and malloc, would keep the freed ones of each worker apart.
class HostPool final : public arrow::MemoryPool {
public:
    arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
        if (size < smallest) {
            return small_->Allocate(size, alignment, out);
        }
        runtime::Bytes bytes;
        try {
            bytes = host_bytes(size);
        } catch (const std::bad_alloc&) {
            return arrow::Status::OutOfMemory(size, " bytes");
        }
        *out = reinterpret_cast<std::uint8_t*>(bytes.get());
        const std::lock_guard lock(mutex_);
        large_.emplace(*out, std::move(bytes));
        return {};
    }

    arrow::Status Reallocate(std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                             std::uint8_t** start) override {
        std::uint8_t* const old = *start;
        ARROW_RETURN_NOT_OK(Allocate(size, alignment, start));
        std::memcpy(*start, old, std::min(old_size, size));
        Free(old, old_size, alignment);
        return {};
    }

    void Free(std::uint8_t* start, std::int64_t size, std::int64_t alignment) override {
        if (size < smallest) {
            small_->Free(start, size, alignment);
            return;
        }
        const std::lock_guard lock(mutex_);
        large_.erase(start);
    }

    // Whoever wants these counts wraps the pool in a ProxyMemoryPool.
    std::int64_t bytes_allocated() const override { return 0; }
    std::int64_t total_bytes_allocated() const override { return 0; }
    std::int64_t num_allocations() const override { return 0; }
    std::string backend_name() const override { return "windrow"; }

private:
    static constexpr std::int64_t smallest = 64 << 10;

    arrow::MemoryPool* small_ = arrow::system_memory_pool();
    std::mutex mutex_;
    std::map<const std::uint8_t*, runtime::Bytes> large_;
};

} // namespace

runtime::Bytes host_bytes(std::size_t size) {
    if (size >= ops::endless) {
        throw std::bad_alloc();
    }
    return host_allocate(size);
}

arrow::MemoryPool* arrow_pool() {
    static HostPool pool;
    return &pool;
}

} // namespace windrow::io

const windrow::io::ArrowModule* windrow_start_arrow(windrow::io::Allocate allocate) {
    using namespace windrow::io;
    host_allocate = allocate;
    static const ArrowModule module{arrow::GetBuildInfo().version_string,
                                    [](const ArrowInput& input) {
                                        return input.container == Container::parquet
                                                   ? parquet_table(input)
                                                   : ipc_table(input);
                                    },
                                    make_encoder};
    return &module;
}
