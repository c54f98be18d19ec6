#include "src/lab/bench/buffer.hpp"

#include "src/lab/bench/host.hpp"

namespace windrow::lab::bench {

const runtime::Bytes& Buffer::room_for(std::int64_t bytes) {
    return bytes <= size_ ? memory_ : poisoned(bytes);
}

const runtime::Bytes& Buffer::poisoned(std::int64_t bytes) {
    if (bytes > size_) {
        pinned_.reset();
        memory_ = runtime::allocate(bytes);
        size_ = bytes;
    }
    // Before pinning, which would otherwise touch every page from one thread.
    fill_in_parallel(memory_.get(), poison, bytes);
    if (pins_ && !pinned_) {
        pinned_.emplace(memory_, size_);
    }
    return memory_;
}

} // namespace windrow::lab::bench
