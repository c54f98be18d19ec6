// Host memory that is touched and pinned once, which takes longer than most of what is timed.
#pragma once

#include <optional>

#include "src/runtime/memory.hpp"

namespace windrow::lab::bench {

// Results are filled with this beforehand. Eight of them are no result of the benchmarks' data.
constexpr std::byte poison{0xf7};

class Buffer {
public:
    explicit Buffer(bool pins = true) : pins_(pins) {}

    // The same memory as before, if that is large enough.
    const runtime::Bytes& room_for(std::int64_t bytes);
    const runtime::Bytes& poisoned(std::int64_t bytes);

private:
    bool pins_;
    runtime::Bytes memory_;
    std::int64_t size_ = -1;
    std::optional<runtime::Pinned> pinned_;
};

} // namespace windrow::lab::bench
