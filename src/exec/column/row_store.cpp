#include "src/exec/column/row_store.hpp"

#include <algorithm>

namespace windrow::engine {

Slice register_slice(const Array& array, Span span) {
    return {runtime::host_vector(array.values, span.size(), ops::size_of(array.type)),
            array.valid ? runtime::host_vector(array.valid, span.size(), 1) : nullptr, span,
            array.type};
}

void RowStore::append(const Array& rows, std::int64_t count, bool lasting, bool last) {
    Partition& partition = partitions_[rows_ / partition_rows_];
    partition.first = rows_ - partition.rows;
    if (lasting && partition.rows == 0 && (count == partition_rows_ || last)) {
        partition.array = rows;
    } else {
        make_room(partition, rows, count);
        copy_rows(rows, count, partition.array.from(partition.rows));
    }
    partition.rows += count;
    rows_ += count;
}

// Running tasks keep the old memory alive through their handles.
void RowStore::make_room(Partition& partition, const Array& rows, std::int64_t count) const {
    const std::int64_t needed = partition.rows + count;
    if (needed > partition.capacity || partition.array.type != rows.type) {
        // The first partition grows by steps, so that a small input stays small.
        partition.capacity =
            rows_ < partition_rows_ ? std::min(4 * needed, partition_rows_) : partition_rows_;
        const bool flags = partition.array.valid && !ops::is_float(rows.type);
        const Array larger = Array::allocate(rows.type, partition.capacity, flags);
        copy_rows(partition.array, partition.rows, larger);
        partition.array = larger;
    }
    if (rows.valid && !ops::is_float(rows.type)) {
        partition.array.add_validity(partition.rows, partition.capacity);
    }
}

void RowStore::release(const ops::RowRanges& ranges, Span outputs) {
    const Span window = ranges.at(outputs.lo);
    const std::int64_t complete = rows_ / partition_rows_;
    const std::int64_t passed = std::min(window.lo / partition_rows_, complete);
    partitions_.erase(partitions_.begin(), partitions_.lower_bound(passed));

    // Inside the next window, a summary stands in for every partition where no window starts.
    for (; examined_ < std::min(window.hi / partition_rows_, complete); ++examined_) {
        const Span rows{examined_ * partition_rows_, (examined_ + 1) * partition_rows_};
        if (!window_starts_in(ranges, outputs, rows)) {
            partitions_.erase(examined_);
        }
    }
}

std::int64_t RowStore::bytes() const {
    if (partitions_.empty()) {
        return 0;
    }
    const Array& latest = partitions_.rbegin()->second.array;
    return (std::ssize(partitions_) - 1) * partition_rows_ *
           static_cast<std::int64_t>(ops::size_of(latest.type) + (latest.valid ? 1 : 0));
}

void RowStore::slice(Span rows, std::vector<Slice>& slices) {
    for (std::int64_t index = rows.lo / partition_rows_; index * partition_rows_ < rows.hi;
         ++index) {
        Partition& partition = partitions_.at(index);
        const Span all{partition.first, partition.first + partition.rows};
        const Span wanted = all.overlap(rows);
        if (partition.rows == partition_rows_ && wanted.size() > partition_rows_ / 2) {
            if (!partition.whole.values) {
                partition.whole = register_slice(partition.array, all);
            }
            slices.push_back(partition.whole);
        } else {
            slices.push_back(register_slice(partition.array.from(wanted.lo - all.lo), wanted));
        }
        handles_.push_back(slices.back().values);
        handles_.push_back(slices.back().valid);
    }
}

} // namespace windrow::engine
