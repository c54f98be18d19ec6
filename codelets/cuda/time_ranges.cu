// The first row of each tile searches the whole column. The others search between the answers of
// two such rows, in shared memory if the times between those fit.
#include "codelets/cuda/time_ranges.hpp"

#include "codelets/cuda/stage.cuh"

namespace windrow::ops {
namespace {

constexpr int search_threads = 256;
constexpr int rows_per_thread = 4;
constexpr int tile_rows = search_threads * rows_per_thread;
constexpr int staged_times = 2 * tile_rows - 1;
constexpr int tiles_ahead = 512; // a block fetches for one that will start a little later

// The first row from `lo` on whose time is `time` or later, or else `hi`.
__device__ std::uint32_t first_from(const std::int64_t* times, std::int64_t time, std::uint32_t lo,
                                    std::uint32_t hi) {
    while (lo < hi) {
        const std::uint32_t middle = lo + (hi - lo) / 2;
        const bool before = __ldg(times + middle) < time;
        lo = before ? middle + 1 : lo;
        hi = before ? hi : middle;
    }
    return lo;
}

// The same among all `rows`, in steps away from `row` that grow until they pass the answer.
__device__ std::uint32_t first_near(const std::int64_t* times, std::int64_t time, std::int64_t row,
                                    std::int64_t rows) {
    const bool later = __ldg(times + row) < time;
    std::int64_t step = 1;
    while (later ? row + step < rows && __ldg(times + row + step) < time
                 : row - step >= 0 && __ldg(times + row - step) >= time) {
        step *= 16;
    }
    const Span around = later ? Span{row + 1, row + step} : Span{row - step + 1, row};
    return first_from(times, time, greater(around.lo, 0), lesser(around.hi, rows));
}

// A thread to each end of an anchor's range.
__global__ void find_anchors(const TimeSearch search) {
    const auto rows = static_cast<std::uint32_t>(search.rows);
    const bool at_start = threadIdx.x % 2 == 0;
    if (const std::int64_t row = gpu::grid_thread() / 2 * tile_rows; row < rows) {
        const std::int64_t time =
            search.times[row] + (at_start ? search.reach.lo : search.reach.hi);
        ListedRange& range = search.ranges[row];
        (at_start ? range.lo : range.hi) = first_near(search.times, time, row, rows);
    }
}

// How many of the `count` times in shared memory are before `time`. There must be at least a
// tile of them. Written in C++, a step takes 50% more instructions.
__device__ std::uint32_t count_earlier(int count, std::int64_t time) {
    constexpr int size = sizeof time;
    const auto first = static_cast<unsigned>(__cvta_generic_to_shared(gpu::shared_words()));
    unsigned address = first;
    const auto skip = [&](int step) {
        asm volatile("{ .reg .s64 last; .reg .u32 next; .reg .pred before;"
                     "add.u32 next, %0, %2; ld.shared.s64 last, [next + -8];"
                     "setp.lt.s64 before, last, %1; @before add.u32 %0, %0, %2; }"
                     : "+r"(address)
                     : "l"(time), "r"(step * size));
    };
    skip(count - (tile_rows - 1));
#pragma unroll
    for (int step = tile_rows / 2; step > 0; step /= 2) {
        skip(step);
    }
    return (address - first) / size;
}

__global__ __launch_bounds__(search_threads) void find_ranges(const TimeSearch search) {
    const auto rows = static_cast<std::uint32_t>(search.rows);
    const std::uint32_t anchor = blockIdx.x * tile_rows;
    const ListedRange least = search.ranges[anchor];
    const ListedRange most =
        rows - anchor > tile_rows ? search.ranges[anchor + tile_rows] : ListedRange{rows, rows};
    if (const std::uint32_t later = anchor + tiles_ahead * tile_rows + threadIdx.x * run_length;
        threadIdx.x < tile_rows / run_length && later < rows) {
        gpu::prefetch(search.times + later);
        if (threadIdx.x == 0) {
            gpu::prefetch(search.ranges + later);
        }
    }
    const auto row_of = [&](int k) { return anchor + k * search_threads + threadIdx.x; };

    // The last row stands in for those beyond it.
    std::int64_t times[rows_per_thread];
    std::int64_t next[rows_per_thread];
#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        times[k] = __ldg(search.times + min(row_of(k), rows - 1));
        next[k] = __ldg(search.times + min(row_of(k) + 1, rows - 1));
    }
    const bool staged = most.lo - least.lo <= staged_times;
    const int candidates =
        staged ? max(static_cast<int>(most.lo - least.lo), tile_rows) : tile_rows;
    auto* const stage = gpu::shared_words();
    const auto stage_time = [&](int i) {
        gpu::copy_word(stage + i, search.times + min(least.lo + i, rows - 1));
    };
#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        stage_time(k * search_threads + static_cast<int>(threadIdx.x));
    }
#pragma unroll 1
    for (int i = tile_rows + static_cast<int>(threadIdx.x); i < candidates; i += search_threads) {
        stage_time(i);
    }

    std::int64_t starts[rows_per_thread];
    unsigned ends_here = 0; // as most windows do
#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        const std::int64_t end = times[k] + search.reach.hi;
        ends_here |= times[k] < end && end <= next[k] ? 1U << k : 0;
        starts[k] = times[k] + search.reach.lo;
    }
    gpu::await_stages();

    std::uint32_t earlier[rows_per_thread];
#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        earlier[k] = count_earlier(candidates, starts[k]);
    }
#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        if (const std::uint32_t row = row_of(k); row != anchor && row < rows) {
            // Keeping the row's time until here would take two more registers.
            const std::int64_t end = starts[k] - search.reach.lo + search.reach.hi;
            search.ranges[row] = {staged ? min(least.lo + earlier[k], rows)
                                         : first_from(search.times, starts[k], least.lo, most.lo),
                                  scalar::has_bit(ends_here, k)
                                      ? row + 1
                                      : first_from(search.times, end, least.hi, most.hi)};
        }
    }
}

} // namespace

void search_on_cuda(const TimeSearch& search, Device device) {
    const std::int64_t tiles = divide_up(search.rows, tile_rows);
    gpu::launch(find_anchors, divide_up(2 * tiles, search_threads), search_threads, 0, device,
                search);
    gpu::launch(find_ranges, tiles, search_threads, staged_times * sizeof(std::int64_t), device,
                search);
}

} // namespace windrow::ops
