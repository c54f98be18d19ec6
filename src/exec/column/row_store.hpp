// The rows of one streamed column that tasks may still read, kept by partition.
#pragma once

#include <map>
#include <utility>

#include "src/exec/column/graph.hpp"

namespace windrow::engine {

class RowStore final : public RowSource {
public:
    RowStore(std::int64_t partition_rows, std::int64_t first_row)
        : partition_rows_(partition_rows), rows_(first_row), examined_(first_row / partition_rows) {
    }

    // Adds `count` rows that fit in the current partition. Unless `lasting` is false, their memory
    // is used as it is when they begin a partition and either fill it or are the `last`.
    void append(const Array& rows, std::int64_t count, bool lasting, bool last);
    // Leaves out whole partitions.
    void skip(std::int64_t count) { rows_ += count; }

    // Lets go of the partitions that no task for `outputs`, those that are left, will read.
    void release(const ops::RowRanges& ranges, Span outputs);

    // Of the complete partitions that it holds.
    std::int64_t bytes() const;

    void slice(Span rows, std::vector<Slice>& slices) override;

    // The handles given out since the last call. Keep them until their tasks are done.
    std::vector<runtime::Handle> take_handles() { return std::exchange(handles_, {}); }

private:
    struct Partition {
        Array array;
        std::int64_t capacity = 0;
        std::int64_t first = 0; // row
        std::int64_t rows = 0;
        Slice whole; // registered once, so that a GPU fetches it once
    };

    void make_room(Partition& partition, const Array& rows, std::int64_t count) const;

    std::int64_t partition_rows_;
    std::int64_t rows_;
    std::int64_t examined_; // partitions before this were kept for a window that starts there
    std::map<std::int64_t, Partition> partitions_;
    std::vector<runtime::Handle> handles_;
};

// Registers the first `span.size()` elements of `array`.
Slice register_slice(const Array& array, Span span);

} // namespace windrow::engine
