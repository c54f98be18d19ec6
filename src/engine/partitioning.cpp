#include "src/engine/partitioning.hpp"

#include <algorithm>
#include <bit>

#include "src/runtime/jobs.hpp"

namespace windrow::engine {

Span Partitioning::task_at(const ops::RowRanges& ranges, std::int64_t first) const {
    const std::int64_t count = std::max<std::int64_t>(rows / ranges.step, 1);
    return {first, (first / count + 1) * count};
}

Span Partitioning::gap(const ops::RowRanges& ranges, Span outputs) const {
    const Span core = ranges.core(outputs);
    const Span gap{ops::divide_up(core.lo, rows) * rows, core.hi / rows * rows};
    return gap.empty() ? Span{} : gap;
}

std::int64_t wider_than(std::int64_t width) {
    return ops::divide_up(width + 3, ops::block_rows) * ops::block_rows;
}

bool window_starts_in(const ops::RowRanges& ranges, std::int64_t first, Span rows) {
    const std::int64_t output = std::max(first, ranges.starting_before(rows.lo));
    // On paper, even an expanding window leaves row 0 behind: after more rows than there can be.
    return output * ranges.step < ops::endless / 4 && ranges.start(output) < rows.hi;
}

std::int64_t whole_blocks(std::int64_t rows) {
    // A task reads up to four partitions, and a vector handle counts its elements in 32 bits.
    constexpr std::int64_t largest = std::int64_t{1} << 29;
    return ops::divide_up(std::clamp<std::int64_t>(rows, 1, largest), ops::block_rows) *
           ops::block_rows;
}

std::int64_t choose_partition_rows(std::int64_t asked, std::size_t arrays,
                                   std::optional<std::int64_t> rows, const Placement& placement,
                                   std::int64_t memory) {
    if (asked > 0) {
        return whole_blocks(asked);
    }
    // Large enough to hide what a task costs to schedule, and to move to a GPU.
    const std::size_t task_bytes = std::min(std::size_t{placement.allows_cuda() ? 16U : 4U} << 20,
                                            memory / 4 / runtime::pipeline_depth());
    // With nothing to allocate, tasks only have to be many enough to end at about the same time.
    constexpr std::size_t in_place_rows = 1 << 22;
    const bool in_place = arrays == 0 && !placement.allows_cuda();
    std::size_t chosen =
        in_place ? in_place_rows : task_bytes / (sizeof(double) * std::max<std::size_t>(arrays, 2));
    if (rows) {
        constexpr std::size_t least_worth_sharing = 1 << 15;
        chosen =
            std::min(chosen, std::max(*rows / (in_place ? 4 * std::max(runtime::cpu_workers(), 1)
                                                        : runtime::pipeline_depth()),
                                      least_worth_sharing));
    }
    return std::max(static_cast<std::int64_t>(std::bit_floor(chosen)), ops::block_rows);
}

} // namespace windrow::engine
