// Windows of up to about 2,000 rows on the GPU. A thread block sorts a tile of rows, and builds and
// asks their wavelet matrix, all in shared memory.
#pragma once

#include <cub/block/block_merge_sort.cuh>

#include "wavelet.cuh"

namespace windrow::ops::ranks {

constexpr int tile_bits = 12;
constexpr int tile_rows = 1 << tile_bits; // of which the last is never used
constexpr int tile_words = tile_rows / gpu::warp_size;
constexpr int tile_threads = 512;
constexpr int rows_per_thread = tile_rows / tile_threads;

using TileSort = cub::BlockMergeSort<Key, tile_threads, rows_per_thread, std::uint16_t>;

struct TileMemory {
    union {
        TileSort::TempStorage sorting;
        Key sorted[tile_rows];
    };
    std::uint32_t places[tile_rows];
    std::uint16_t moved[tile_rows];
    BitWord words[tile_bits + 1][tile_words];
};

// How many outputs a tile serves; 0 if that is too few.
inline std::int64_t outputs_in_tile(const RowRanges& ranges) {
    const bool fits = ranges.width <= tile_rows / 2 && sizeof(TileMemory) <= gpu::shared_limit();
    return fits ? (tile_rows - 1 - ranges.width) / ranges.step + 1 : 0;
}

// The whole block calls this, once a level is marked.
__device__ inline void count_ones(BitWord* words) {
    __syncthreads();
    if (const int lane = static_cast<int>(threadIdx.x); lane < gpu::warp_size) {
        constexpr int count = tile_words / gpu::warp_size;
        BitWord* const own = words + lane * count;
        std::uint32_t ones[count];
        std::uint32_t sum = 0;
        WINDROW_UNROLL
        for (int k = 0; k < count; ++k) {
            ones[k] = sum += own[k].ones;
        }
        WINDROW_UNROLL
        for (int distance = 1; distance < gpu::warp_size; distance *= 2) {
            const std::uint32_t before = __shfl_up_sync(gpu::whole_warp, sum, distance);
            sum += lane >= distance ? before : 0;
        }
        WINDROW_UNROLL
        for (int k = 0; k < count; ++k) {
            own[k].ones = ones[k] + sum - ones[count - 1];
        }
    }
    __syncthreads();
}

__device__ inline void sort_tile(const Source& source, const Wavelet& matrix, TileMemory& memory) {
    const int t = static_cast<int>(threadIdx.x);
    Key keys[rows_per_thread];
    std::uint16_t offsets[rows_per_thread];
    WINDROW_UNROLL
    for (int k = 0; k < rows_per_thread; ++k) {
        const int i = k * tile_threads + t;
        const KeyedRow row =
            i < tile_rows - 1 ? source.at(matrix.rows.lo + i) : KeyedRow{missing_key, false};
        keys[k] = row.key;
        offsets[k] = i;
        matrix.present().mark(i, row.present);
    }
    TileSort(memory.sorting).StableSort(keys, offsets, [](Key a, Key b) { return a < b; });
    count_ones(matrix.present().words);
    WINDROW_UNROLL
    for (int k = 0; k < rows_per_thread; ++k) {
        memory.sorted[t * rows_per_thread + k] = keys[k];
        memory.places[offsets[k]] = t * rows_per_thread + k;
    }
    __syncthreads();
}

__device__ inline void build_levels(const Wavelet& matrix, TileMemory& memory) {
    const int t = static_cast<int>(threadIdx.x);
#pragma unroll 1
    for (int bit = tile_bits - 1; bit >= 0; --bit) {
        const Level level = matrix.level(bit);
        std::uint32_t places[rows_per_thread];
        WINDROW_UNROLL
        for (int k = 0; k < rows_per_thread; ++k) {
            const int i = k * tile_threads + t;
            places[k] = bit == tile_bits - 1 ? memory.places[i] : memory.moved[i];
            level.mark(i, i < level.size && ((places[k] >> bit) & 1) != 0);
        }
        count_ones(level.words);
        WINDROW_UNROLL
        for (int k = 0; k < rows_per_thread; ++k) {
            if (const int i = k * tile_threads + t; bit > 0 && i < level.size) {
                memory.moved[level.follow(i, ((places[k] >> bit) & 1) != 0)] = places[k];
            }
        }
        __syncthreads();
    }
}

// A block stores `each` of the `count` outputs.
static __global__ __launch_bounds__(tile_threads,
                                    3) void rank_tiles(const __grid_constant__ Task task,
                                                       const std::int64_t count,
                                                       const std::int64_t each) {
    auto& memory = *reinterpret_cast<TileMemory*>(gpu::shared_words());
    const Span outputs = Span{blockIdx.x * each, (blockIdx.x + 1) * each}.overlap({0, count});
    const std::int64_t first = task.regular(outputs.lo).rows.lo;
    Wavelet matrix({first, first + tile_rows - 1}, tile_bits, tile_words);
    matrix.words = memory.words[0];
    matrix.sorted = memory.sorted;
    matrix.places = memory.places;
    sort_tile(task.source, matrix, memory);
    build_levels(matrix, memory);
#pragma unroll 1
    for (std::int64_t i = outputs.lo + threadIdx.x; i < outputs.hi; i += tile_threads) {
        const Window window = task.regular(i);
        const auto lo = static_cast<std::uint32_t>(window.rows.lo - first);
        const auto hi = static_cast<std::uint32_t>(window.rows.hi - first);
        store_order(task, matrix, i, window, lo, hi, matrix.present().ones_in(lo, hi));
    }
}

} // namespace windrow::ops::ranks
