// The one symbol that the Arrow module exports, and the memory that it is given.
#include <map>
#include <mutex>

#include <arrow/config.h>

#include "src/io/arrow/module/parts.hpp"

namespace windrow::io {
namespace {

// Takes large buffers from the executable, which reuses them across threads. Arrow's allocators,
// and malloc, would keep the freed ones of each worker apart. It counts only the small ones.
class HostPool final : public arrow::ProxyMemoryPool {
public:
    HostPool() : ProxyMemoryPool(arrow::system_memory_pool()) {}

    arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
        if (size < smallest) {
            return ProxyMemoryPool::Allocate(size, alignment, out);
        }
        try {
            runtime::Bytes bytes = runtime::allocate(size);
            *out = reinterpret_cast<std::uint8_t*>(bytes.get());
            const std::lock_guard lock(mutex_);
            large_.emplace(*out, std::move(bytes));
            return {};
        } catch (const std::bad_alloc&) {
            return arrow::Status::OutOfMemory(size, " bytes");
        }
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
            ProxyMemoryPool::Free(start, size, alignment);
            return;
        }
        const std::lock_guard lock(mutex_);
        large_.erase(start);
    }

private:
    static constexpr std::int64_t smallest = 64 << 10;

    std::mutex mutex_;
    std::map<const std::uint8_t*, runtime::Bytes> large_;
};

} // namespace

arrow::MemoryPool* arrow_pool() {
    static HostPool pool;
    return &pool;
}

} // namespace windrow::io

const windrow::io::ArrowModule* windrow_start_arrow() {
    using namespace windrow::io;
    const auto table = [](const Source& source, Format format, std::int64_t memory) {
        auto made = (format == Format::parquet ? parquet_table : ipc_table)(source, format, memory);
        made->begin();
        return std::unique_ptr<Table>(std::move(made));
    };
    static const ArrowModule module{arrow::GetBuildInfo().version_string, table, make_encoder,
                                    KeptArray::from};
    return &module;
}
