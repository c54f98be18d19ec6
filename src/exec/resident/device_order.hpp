// The group and order stages of a table that one device holds whole. Each call must wait for the
// tasks of the one before.
#pragma once

#include "codelets/table/bounds.hpp"
#include "src/exec/resident/device_column.hpp"
#include "src/plan/query.hpp"

namespace windrow::engine {

class DeviceOrder {
public:
    // `labels` are the keys and the time of `query`.
    void survey(const Query& query, std::vector<Slice> labels, std::int64_t count,
                Submission& step);
    // Returns false if a row has no time.
    bool sort(Submission& step);

    // Likewise for any column of the table, once it is sorted.
    Slice in_order(const Slice& column, Submission& step) const;
    std::span<const Slice> keys() const { return std::span(labels_).first(keys_); }
    void order_times(Submission& step);

    // A task that reads the handles below, and inside it what they hold.
    KernelTask& read_by(KernelTask& task) const;
    ops::table::OrderedTable table() const;

    std::int64_t rows = 0;
    ops::table::Extent time_extent{0, 0};
    runtime::Handle series, offsets, first_numbers, times, numbers;

private:
    std::size_t keys_ = 0;
    std::vector<Slice> labels_;
    Shared<ops::table::Extent> extents_;
};

} // namespace windrow::engine
