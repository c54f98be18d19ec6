#include "src/exec/partitioning.hpp"

#include <algorithm>
#include <bit>

#include "src/runtime/jobs.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::engine {
namespace {

// With nothing to allocate, the caches do not matter.
constexpr std::size_t in_place_rows = 1 << 22;
constexpr std::size_t short_task_rows = 1 << 18; // a third of a millisecond of a mean

std::size_t own_cache_bytes() {
    return std::clamp<std::size_t>(runtime::topology().cache_bytes[1], 512 << 10, 4 << 20);
}

// Rows are read into a buffer, aggregated into others and written out. Those should still be in a
// core's share of the caches when the next step wants them. A GPU needs more to hide its latency.
std::size_t buffered_rows(std::size_t arrays, bool with_gpu, std::int64_t memory) {
    const runtime::Topology& machine = runtime::topology();
    const std::size_t share = own_cache_bytes() + machine.cache_bytes[2] / machine.usable_cores;
    const std::size_t bytes =
        with_gpu ? 16 << 20 : std::clamp<std::size_t>(share, 1 << 20, 4 << 20);
    return std::min(bytes, memory / 4 / runtime::pipeline_depth()) /
           (sizeof(double) * std::max<std::size_t>(arrays, 2));
}

} // namespace

Span Partitioning::task_at(const ops::RowRanges& ranges, std::int64_t first) const {
    const std::int64_t count = std::max<std::int64_t>(rows / ranges.step, 1);
    return {first, (first / count + 1) * count};
}

Span Partitioning::whole_in(Span span) const {
    const Span whole{ops::divide_up(span.lo, rows) * rows, span.hi / rows * rows};
    return whole.empty() ? Span{} : whole;
}

Span with_own_rows(const ops::RowRanges& ranges, Span outputs, Span rows) {
    return ranges.rolling ? Span{std::min(rows.lo, ranges.current(outputs.lo)),
                                 std::max(rows.hi, ranges.current(outputs.hi - 1) + 1)}
                          : rows;
}

ops::RowRanges with_own_rows(const ops::RowRanges& ranges) {
    return ranges.first > 0
               ? ops::RowRanges{0, ranges.step, ranges.width + ranges.first, ranges.rows}
               : ranges;
}

std::int64_t wider_than(std::int64_t width) {
    return ops::divide_up(width + 3, ops::block_rows) * ops::block_rows;
}

bool window_starts_in(const ops::RowRanges& ranges, Span outputs, Span rows) {
    const std::int64_t output = std::max(outputs.lo, ranges.starting_before(rows.lo));
    // On paper, even an expanding window leaves row 0 behind: after more rows than there can be.
    return output < outputs.hi && output * ranges.step < ops::endless / 4 &&
           ranges.start(output) < rows.hi;
}

std::int64_t whole_blocks(std::int64_t rows) {
    // A task reads up to four partitions, and a vector handle counts its elements in 32 bits.
    constexpr std::int64_t largest = std::int64_t{1} << 29;
    return ops::divide_up(std::clamp<std::int64_t>(rows, 1, largest), ops::block_rows) *
           ops::block_rows;
}

// With its results and scratch, a row takes up to about 128 bytes, and a GPU holds several tasks.
std::int64_t most_gpu_rows() { return static_cast<std::int64_t>(runtime::gpu_memory() / 512); }

std::int64_t choose_partition_rows(std::int64_t asked, std::size_t arrays,
                                   std::optional<std::int64_t> rows, const Placement& placement,
                                   std::int64_t memory) {
    if (asked > 0) {
        return whole_blocks(asked);
    }
    const bool with_gpu = placement.cuts_for_gpu();
    const std::size_t largest =
        arrays == 0 ? in_place_rows : buffered_rows(arrays, with_gpu, memory);
    std::size_t chosen = largest;
    if (rows) {
        // Enough tasks for all workers to end at about the same time, but not so small that they
        // cost more to hand over than to do: a core's own cache, or what fills a GPU's link. With
        // GPUs, many more than a hundred would be done faster than the caller submits them.
        const std::size_t depth = runtime::pipeline_depth();
        const std::size_t tasks = arrays > 0 ? depth
                                  : with_gpu ? std::clamp<std::size_t>(96, 2 * depth, 8 * depth)
                                             : 8 * depth;
        const std::size_t least_bytes = with_gpu ? 4 << 20 : own_cache_bytes() / 2;
        chosen = std::min(largest, std::max(*rows / tasks, least_bytes / sizeof(double)));
        if (arrays == 0 && !with_gpu) {
            // The caller submits on a core that a worker needs, so short calls have few tasks.
            chosen = std::max(chosen, std::min(std::bit_ceil(*rows / runtime::pipeline_depth()),
                                               short_task_rows));
        }
    }
    chosen = with_gpu ? std::min<std::size_t>(chosen, most_gpu_rows()) : chosen;
    return std::max(static_cast<std::int64_t>(std::bit_floor(chosen)), ops::block_rows);
}

} // namespace windrow::engine
