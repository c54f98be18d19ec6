// The first row of each tile searches the whole column. The others search between the answers of
// two such rows, in shared memory if the times between those fit.
#include "codelets/cuda/time_ranges.hpp"

#include "codelets/cuda/stage.cuh"

namespace windrow::ops {
namespace {

constexpr int search_threads = 256;
constexpr int rows_per_thread = 4;
constexpr int tile_rows = search_threads * rows_per_thread;
constexpr int staged_times = 2 * tile_rows;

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

// Wraps around for a time that the caller will refuse.
__device__ std::int64_t moved(std::int64_t time, std::int64_t by) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time) + by);
}

__global__ void find_anchors(const TimeSearch search) {
    const auto rows = static_cast<std::uint32_t>(search.rows);
    if (const std::int64_t row = gpu::grid_thread() * tile_rows; row < rows) {
        const std::int64_t time = search.times[row];
        search.ranges[row] = {first_from(search.times, moved(time, search.reach.lo), 0, rows),
                              first_from(search.times, moved(time, search.reach.hi), 0, rows)};
    }
}

__global__ __launch_bounds__(search_threads) void find_ranges(const TimeSearch search) {
    auto* const starts = reinterpret_cast<std::int64_t*>(gpu::shared_words());
    const auto rows = static_cast<std::uint32_t>(search.rows);
    const std::int64_t anchor = std::int64_t{blockIdx.x} * tile_rows;
    const ListedRange least = search.ranges[anchor];
    const ListedRange most =
        anchor + tile_rows < rows ? search.ranges[anchor + tile_rows] : ListedRange{rows, rows};
    const int t = static_cast<int>(threadIdx.x);
    const bool staged = most.lo - least.lo < staged_times;
    const int candidates = staged ? static_cast<int>(most.lo - least.lo) : 0;
#pragma unroll
    for (int i = 0; i < staged_times; i += search_threads) {
        if (i + t < candidates) {
            gpu::copy_word(reinterpret_cast<std::uint64_t*>(starts + i + t),
                           search.times + least.lo + t + i);
        } else {
            starts[i + t] = INT64_MAX;
        }
    }
    // The last row stands in for those beyond it.
    const int last = static_cast<int>(lesser(rows - 1 - anchor, tile_rows));
    std::int64_t times[rows_per_thread];
    std::int64_t next[rows_per_thread];
#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        times[k] = __ldg(search.times + anchor + min(k * search_threads + t, last));
        next[k] = __ldg(search.times + anchor + min(k * search_threads + t + 1, last));
    }
    gpu::await_stages();

#pragma unroll
    for (int k = 0; k < rows_per_thread; ++k) {
        const int place = k * search_threads + t;
        const auto row = static_cast<std::uint32_t>(anchor + place);
        const Span span{moved(times[k], search.reach.lo), moved(times[k], search.reach.hi)};
        std::uint32_t before = 0; // nvcc 13.0 miscompiles this loop on a pointer
#pragma unroll
        for (int step = staged_times / 2; step > 0; step /= 2) {
            before += starts[before + step - 1] < span.lo ? step : 0;
        }
        if (place > last) {
            break;
        }
        if (next[k] < times[k] || times[k] <= -farthest_time || times[k] >= farthest_time) {
            lower(search.disorder, row);
        } else if (place > 0) {
            const bool ends_here = times[k] < span.hi && span.hi <= next[k]; // as most do
            search.ranges[row] = {
                staged ? least.lo + before : first_from(search.times, span.lo, least.lo, most.lo),
                ends_here ? row + 1 : first_from(search.times, span.hi, least.hi, most.hi)};
        }
    }
}

} // namespace

void search_on_cuda(const TimeSearch& search, Device device) {
    const std::int64_t tiles = divide_up(search.rows, tile_rows);
    gpu::launch(find_anchors, divide_up(tiles, search_threads), search_threads, 0, device, search);
    gpu::launch(find_ranges, tiles, search_threads, staged_times * sizeof(std::int64_t), device,
                search);
}

} // namespace windrow::ops
