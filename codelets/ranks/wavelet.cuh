// Overlapping windows on the GPU. A slab of rows is sorted once, and a wavelet matrix over each
// row's place in that order answers any range in one step for each bit of a place.
//
// The top level has the top bit of each place, in row order. Each level then moves the places whose
// bit is 0 before the others, keeping their order, and the level below has their next bit.
#pragma once

#include <bit>
#include <stdexcept>
#include <utility>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "task.cuh"
#include "variety.hpp"

namespace windrow::ops::ranks {

// The bits of 32 rows.
struct alignas(8) BitWord {
    std::uint32_t bits;
    std::uint32_t ones; // in this word and all before it
};

struct AddOnes {
    __device__ BitWord operator()(BitWord a, BitWord b) const { return {b.bits, a.ones + b.ones}; }
};

// One bit for each row, and a spare one at the end.
struct Level {
    BitWord* words;
    std::uint32_t size;

    __device__ std::uint32_t ones_before(std::uint32_t i) const {
        const BitWord word = words[i / gpu::warp_size];
        return word.ones - __popc(word.bits >> (i % gpu::warp_size));
    }

    __device__ std::uint32_t ones_in(std::uint32_t lo, std::uint32_t hi) const {
        return ones_before(hi) - ones_before(lo);
    }

    // Where position `i` leads on the level below, among the places that have `bit`.
    __device__ std::uint32_t follow(std::uint32_t i, bool bit) const {
        return bit ? size - words[size / gpu::warp_size].ones + ones_before(i) : i - ones_before(i);
    }

    // Every thread of a grid calls this. `ones` then still needs a scan.
    __device__ void mark(std::int64_t i, bool bit) const {
        const std::uint32_t bits = __ballot_sync(gpu::whole_warp, bit);
        if (i % gpu::warp_size == 0 && i <= size) {
            words[i / gpu::warp_size] = {bits, static_cast<std::uint32_t>(__popc(bits))};
        }
    }
};

// What a matrix holds for each row.
enum class Indexed {
    places, // in the order of the keys
    repeats // one more than the last row before it with an equal value, or 0
};

struct Wavelet {
    Span rows;
    int bits = 0; // of a place
    std::int64_t level_words = 0;
    BitWord* words = nullptr;
    const Key* sorted = nullptr;
    const std::uint32_t* places = nullptr;

    explicit Wavelet(Span slab)
        : Wavelet(slab, std::bit_width<std::uint64_t>(slab.size()),
                  slab.size() / gpu::warp_size + 1) {}
    WINDROW_INLINE Wavelet(Span slab, int place_bits, std::int64_t words_in_level)
        : rows(slab), bits(place_bits), level_words(words_in_level) {}

    WINDROW_INLINE Level level(int bit) const {
        return {words + bit * level_words, static_cast<std::uint32_t>(rows.size())};
    }
    // The rows that are not missing.
    WINDROW_INLINE Level present() const { return level(bits); }
    // Those of them that have the key of the missing ones.
    WINDROW_INLINE Level greatest() const { return level(bits + 1); }

    // The key that has `k` others before it among positions `lo` to `hi`.
    __device__ Key kth(std::uint32_t lo, std::uint32_t hi, std::uint32_t k) const {
        std::uint32_t place = 0;
        for (int bit = bits - 1; bit >= 0; --bit) {
            const Level at = level(bit);
            const std::uint32_t zeros = at.follow(hi, false) - at.follow(lo, false);
            const bool one = k >= zeros;
            k -= one ? zeros : 0;
            lo = at.follow(lo, one);
            hi = at.follow(hi, one);
            place = 2 * place + (one ? 1 : 0);
        }
        return sorted[place];
    }

    // How many of positions `lo` to `hi` have a place below this one.
    __device__ std::uint32_t count_below(std::uint32_t lo, std::uint32_t hi,
                                         std::int64_t place) const {
        std::uint32_t count = 0;
        for (int bit = bits - 1; bit >= 0 && lo < hi; --bit) {
            const Level at = level(bit);
            const bool one = ((place >> bit) & 1) != 0;
            count += one ? at.follow(hi, false) - at.follow(lo, false) : 0;
            lo = at.follow(lo, one);
            hi = at.follow(hi, one);
        }
        return count;
    }
};

static __global__ void load_keys(const __grid_constant__ Source source, const Wavelet matrix,
                                 const Indexed indexed, Key* const keys,
                                 std::uint32_t* const offsets) {
    const std::int64_t i = gpu::grid_thread();
    KeyedRow row{missing_key, false};
    if (i < matrix.rows.size()) {
        row = source.at(matrix.rows.lo + i);
        keys[i] = indexed == Indexed::repeats ? source.coding.ties(row.key).hi : row.key;
        offsets[i] = static_cast<std::uint32_t>(i);
    }
    matrix.present().mark(i, row.present);
    if (indexed == Indexed::repeats) {
        matrix.greatest().mark(i, row.present && row.key == missing_key);
    }
}

static __global__ void invert(const std::uint32_t* const offsets, const std::int64_t size,
                              std::uint32_t* const places) {
    if (const std::int64_t place = gpu::grid_thread(); place < size) {
        places[offsets[place]] = static_cast<std::uint32_t>(place);
    }
}

// The sort is stable, so equal values lie in the order of their rows. Those with the key of the
// missing rows get a number that no range counts.
static __global__ void link_repeats(const Key* const sorted, const std::uint32_t* const offsets,
                                    const std::int64_t size, std::uint32_t* const repeats) {
    if (const std::int64_t place = gpu::grid_thread(); place < size) {
        const bool repeated = place > 0 && sorted[place - 1] == sorted[place];
        repeats[offsets[place]] = sorted[place] == missing_key ? static_cast<std::uint32_t>(size)
                                  : repeated                   ? offsets[place - 1] + 1
                                                               : 0;
    }
}

// In the next two kernels, a thread takes this many rows, so that its loads overlap.
constexpr int batch = 8;

struct Batch {
    std::int64_t first = std::int64_t{blockIdx.x} * batch * threads + threadIdx.x;
    std::uint32_t places[batch];

    __device__ Batch(const std::uint32_t* from, std::uint32_t size) {
        WINDROW_UNROLL
        for (int k = 0; k < batch; ++k) {
            places[k] = row(k) < size ? from[row(k)] : 0;
        }
    }
    __device__ std::int64_t row(int k) const { return first + k * threads; }
};

static __global__ void mark_level(const Level level, const int bit,
                                  const std::uint32_t* const from) {
    const Batch own(from, level.size);
    WINDROW_UNROLL
    for (int k = 0; k < batch; ++k) {
        level.mark(own.row(k), ((own.places[k] >> bit) & 1) != 0);
    }
}

static __global__ void split_level(const Level level, const int bit,
                                   const std::uint32_t* const from, std::uint32_t* const to) {
    const Batch own(from, level.size);
    std::uint32_t targets[batch];
    WINDROW_UNROLL
    for (int k = 0; k < batch; ++k) {
        const auto i = static_cast<std::uint32_t>(lesser(own.row(k), level.size));
        targets[k] = level.follow(i, ((own.places[k] >> bit) & 1) != 0);
    }
    WINDROW_UNROLL
    for (int k = 0; k < batch; ++k) {
        if (own.row(k) < level.size) {
            to[targets[k]] = own.places[k];
        }
    }
}

// Where the arrays of a slab lie in scratch memory, in bytes.
struct WaveletLayout {
    std::size_t keys[2];
    std::size_t offsets[2];
    std::size_t words;
    std::size_t cub;
    std::size_t end = 0;

    explicit WaveletLayout(std::int64_t rows) {
        const auto take = [&](std::size_t bytes) {
            return std::exchange(end, end + (bytes + 255) / 256 * 256);
        };
        for (int side = 0; side < 2; ++side) {
            keys[side] = take(sizeof(Key) * rows);
            offsets[side] = take(sizeof(std::uint32_t) * rows);
        }
        const Wavelet matrix({0, rows});
        words = take(sizeof(BitWord) * matrix.level_words * (matrix.bits + 2));
        // Well above what CUB needs. Asking it takes a device, which the caller may not have.
        cub = take(rows + (1 << 20));
    }
};

inline Wavelet build_wavelet(const Source& source, Span slab, Indexed indexed, Device device) {
    if (slab.empty()) {
        return Wavelet({});
    }
    const auto size = static_cast<std::uint32_t>(slab.size());
    const auto stream = static_cast<cudaStream_t>(device.stream);
    const WaveletLayout layout(size);
    const auto at = [&]<class T>(T /*type*/, std::size_t offset) {
        return reinterpret_cast<T*>(static_cast<char*>(device.scratch) + offset);
    };
    Wavelet matrix(slab);
    matrix.words = at(BitWord(), layout.words);
    std::size_t cub_bytes = layout.end - layout.cub;
    const auto count_ones = [&](Level level) {
        gpu::check(cub::DeviceScan::InclusiveScan(at('\0', layout.cub), cub_bytes, level.words,
                                                  level.words, AddOnes(),
                                                  static_cast<int>(matrix.level_words), stream));
    };

    // Sort the rows, and find each one's place.
    cub::DoubleBuffer<Key> keys(at(Key(), layout.keys[0]), at(Key(), layout.keys[1]));
    cub::DoubleBuffer<std::uint32_t> offsets(at(0U, layout.offsets[0]), at(0U, layout.offsets[1]));
    gpu::launch(load_keys, size / threads + 1, threads, 0, device, source, matrix, indexed,
                keys.Current(), offsets.Current());
    count_ones(matrix.present());
    gpu::check(cub::DeviceRadixSort::SortPairs(at('\0', layout.cub), cub_bytes, keys, offsets, size,
                                               0, 64, stream));
    matrix.sorted = keys.Current();
    const std::uint32_t* const rows = offsets.Current();
    if (indexed == Indexed::places) {
        gpu::launch(invert, divide_up(size, threads), threads, 0, device, rows, slab.size(),
                    offsets.Alternate());
    } else {
        count_ones(matrix.greatest());
        gpu::launch(link_repeats, divide_up(size, threads), threads, 0, device, matrix.sorted, rows,
                    slab.size(), offsets.Alternate());
    }
    matrix.places = offsets.Alternate();

    // The levels take turns at the halves of the spare keys.
    const std::int64_t blocks = size / (batch * threads) + 1;
    const std::uint32_t* from = matrix.places;
    for (int bit = matrix.bits - 1; bit >= 0; --bit) {
        std::uint32_t* const to =
            reinterpret_cast<std::uint32_t*>(keys.Alternate()) + bit % 2 * size;
        gpu::launch(mark_level, blocks, threads, 0, device, matrix.level(bit), bit, from);
        count_ones(matrix.level(bit));
        gpu::launch(split_level, bit > 0 ? blocks : 0, threads, 0, device, matrix.level(bit), bit,
                    from, to);
        from = to;
    }
    return matrix;
}

// Stores result `i`, whose window is positions `lo` to `hi` of the matrix and has `count` values.
__device__ inline void store_order(const Task& task, const Wavelet& matrix, std::int64_t i,
                                   Window window, std::uint32_t lo, std::uint32_t hi,
                                   std::int64_t count) {
    const auto neighbours = [&](Position position) {
        const Key key = matrix.kth(lo, hi, position.index);
        return Keys{key, position.billionths == 0 ? key : matrix.kth(lo, hi, position.next())};
    };
    const auto standing = [&] {
        const std::int64_t row = window.current;
        const std::int64_t size = matrix.rows.size();
        const KeyedRow own = task.source.at(row);
        if (!own.present) {
            return Standing{};
        }
        const std::int64_t hint =
            matrix.rows.holds(row) ? matrix.places[row - matrix.rows.lo] : size;
        const Span ties = places_of(task.source.coding.ties(own.key), matrix.sorted, size, hint);
        return standing_among(
            window, ties, [&](std::int64_t place) { return matrix.count_below(lo, hi, place); });
    };
    for (int o = 0; o < task.job.out_count; ++o) {
        store(task.job.out[o], i, task.source.coding, task.job.min_count, count, neighbours,
              standing);
    }
}

enum class Asked { order, distinct, mad };

// Stores those of `outputs` whose windows start in `starts`. An empty one starts at row 0.
template <Asked asked>
__global__ void query_wavelet(const __grid_constant__ Task task, const Wavelet matrix,
                              const Span outputs, const Span starts) {
    const std::int64_t i = outputs.lo + gpu::grid_thread();
    if (i >= outputs.hi) {
        return;
    }
    const Window window = task.window(i);
    const bool empty = window.rows.empty();
    if (!starts.holds(empty ? 0 : window.rows.lo)) {
        return;
    }
    const auto lo = static_cast<std::uint32_t>(window.rows.lo - matrix.rows.lo);
    const auto hi = static_cast<std::uint32_t>(window.rows.hi - matrix.rows.lo);
    const std::int64_t count = empty ? 0 : matrix.present().ones_in(lo, hi);
    if constexpr (asked == Asked::order) {
        store_order(task, matrix, i, window, lo, hi, count);
    } else if constexpr (asked == Asked::distinct) {
        // Each value counts in its first row, whose last repeat lies before the window.
        store_variety<Variety::distinct>(task.job, i, count, [&]() -> std::uint64_t {
            return matrix.count_below(lo, hi, lo + 1) + (matrix.greatest().ones_in(lo, hi) > 0);
        });
    } else {
        const Coding coding = task.source.coding;
        const auto at = [&](std::int64_t k) { return coding.ties(matrix.kth(lo, hi, k)).hi; };
        store_variety<Variety::mad>(task.job, i, count, [&] {
            return bit_cast<std::uint64_t>(median_distance(coding, count, at));
        });
    }
}

} // namespace windrow::ops::ranks
