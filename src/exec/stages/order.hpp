// The order stage: moves each row to its place in its series, and sorts a series by time.
#pragma once

#include "src/exec/stages/group.hpp"
#include "src/exec/stages/series.hpp"

namespace windrow::engine {

// What the times of consecutive rows are like.
struct TimeRange {
    std::int64_t least = max_time;
    std::int64_t most = min_time;
    bool sorted = true;
};

// Throws a data Failure if a row has no time. The first has the number `first_number`, in the other
// table if they are `at`.
TimeRange time_range(const Array& times, std::int64_t rows, std::int64_t first_number,
                     bool at = false);

// The value columns of a partition, and then its time: as in OrderedRows.
std::vector<Array> ordered_columns(const Plan& plan, const Partition& partition);

// True if each column of these partitions is one array.
bool are_contiguous(std::span<const Partition> partitions);

// `shard_starts` says where each shard's rows begin in `to`. Late rows go to `spare` and after.
void move_into_order(const Plan& plan, const Partition& partition, Places shard_starts,
                     std::int64_t spare, const OrderedRows& to);

// The way back, for a partition without late rows.
std::vector<Array> in_input_order(std::vector<Array> ordered, const Groups& groups,
                                  Places shard_starts);

// Stably, for each of `series`.
void sort_by_time(const OrderedRows& rows, Span series);

} // namespace windrow::engine
