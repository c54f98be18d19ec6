// The size of tasks.
#pragma once

#include "src/exec/submission.hpp"
#include "src/runtime/array.hpp"

namespace windrow::engine {

// How outputs are cut into tasks, and which rows those tasks read.
struct Partitioning {
    std::int64_t rows; // a multiple of ops::block_rows

    // The outputs of the task that begins at `first`, if the series went on for ever.
    Span task_at(const ops::RowRanges& ranges, std::int64_t first) const;
    // The whole partitions inside `span`, in rows. May be empty.
    Span whole_in(Span span) const;
    // Those that every window of `outputs` holds.
    Span gap(const ops::RowRanges& ranges, Span outputs) const {
        return whole_in(ranges.core(outputs));
    }
};

// `rows`, widened to hold the own rows of `outputs` too, if their windows roll.
Span with_own_rows(const ops::RowRanges& ranges, Span outputs, Span rows);

// The same for all windows, as far as their starts go.
ops::RowRanges with_own_rows(const ops::RowRanges& ranges);

// The least partition that no window of `width` rows can hold, nor reach beyond with its current
// row.
std::int64_t wider_than(std::int64_t width);

// True when one of `outputs` has a window that starts in `rows`.
bool window_starts_in(const ops::RowRanges& ranges, Span outputs, Span rows);

// `rows`, rounded up to a size that a partition can have.
std::int64_t whole_blocks(std::int64_t rows);

// The largest partition that suits the memory of the GPUs.
std::int64_t most_gpu_rows();

// A multiple of ops::block_rows: `asked`, rounded up, or for 0 a size that suits the workers, the
// caches, `arrays` columns that each task allocates, and `rows` rows if their number is known. The
// tasks in flight then take about a quarter of `memory` at most.
std::int64_t choose_partition_rows(std::int64_t asked, std::size_t arrays,
                                   std::optional<std::int64_t> rows, const Placement& placement,
                                   std::int64_t memory = ops::endless);

} // namespace windrow::engine
