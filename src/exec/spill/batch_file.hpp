// Batches as bytes, and in a temporary file, which has no name and so goes when the process does.
#pragma once

#include "src/core/file.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// Whether an array's `strings` stand for values of a file format's own. Only the positions in those
// are written.
inline bool is_opaque(const Array& array) { return array.strings && array.strings->size() == 0; }

struct PackedBatch {
    runtime::Bytes bytes;
    std::int64_t size = 0;
};

// Only the rows that are picked, if any are.
PackedBatch pack(const Batch& batch, Places picked = {});
// Its arrays lie in those bytes.
Batch unpack(const PackedBatch& packed);

class BatchFile {
public:
    // The offset of the next batch.
    std::int64_t size() const { return size_; }
    void append(const PackedBatch& packed);
    void append(const Batch& batch) { append(pack(batch)); }
    // Moves `offset` on to the next batch.
    Batch read(std::int64_t& offset) const;
    PackedBatch read_packed(std::int64_t offset) const;
    // Gives the disk back the room of a batch that will not be read again.
    void forget(Span bytes) const;

private:
    File file_ = File::scratch();
    std::int64_t size_ = 0;
};

} // namespace windrow::engine
