// Windows that hardly overlap, on the GPU. Each pass over a window counts one more byte of its
// keys, among those that start as the wanted ones do. A problem is one result of one window.
#pragma once

#include <cub/block/block_scan.cuh>

#include "task.cuh"

namespace windrow::ops::ranks {

constexpr int digit_bits = 8;
constexpr int digit_passes = 64 / digit_bits;
static_assert(threads == 1 << digit_bits, "a thread looks after a digit");

// What a pass counts: a row of digits for each of a quantile's two neighbours. For a rank or a
// count, the first row counts the keys below, among and above the current row's ties.
template <class Count> using Tally = Count[2][threads];

// The counts of one problem that several thread blocks share.
struct Tallies {
    Tally<unsigned long long> passes[digit_passes];
};

// One problem. All threads of a block call each method together.
class Search {
public:
    struct Shared {
        Tally<std::uint32_t> tally;
        Key prefixes[2];         // the digits found so far, in their places
        std::int64_t indices[2]; // among the keys that start with those
        std::int64_t up_to[2];   // the first pass's keys of digit 0, and of digits 0 and 1
        std::int64_t count;
        cub::BlockScan<std::int64_t, threads>::TempStorage scan;
    };

    __device__ Search(const Task& task, std::int64_t problem, Shared& shared)
        : task_(task), output_(problem / task.job.out_count),
          out_(task.job.out[problem % task.job.out_count]), window_(task.window(output_)),
          shared_(shared) {}

    __device__ int passes() const { return is_quantile(out_.offer) ? digit_passes : 1; }

    // Counts one of `parts` parts of the window, in shared memory.
    __device__ void count(int pass, std::int64_t part, std::int64_t parts) const {
        shared_.tally[0][threadIdx.x] = shared_.tally[1][threadIdx.x] = 0;
        __syncthreads();
        const std::int64_t size = divide_up(window_.rows.size(), parts);
        const std::int64_t first = window_.rows.lo + part * size;
        const Span rows = window_.rows.overlap({first, first + size});
        if (is_quantile(out_.offer)) {
            const int shift = shift_of(pass);
            const Key known = ~Key{0} << shift << digit_bits;
            const Keys prefixes =
                pass > 0 ? Keys{shared_.prefixes[0], shared_.prefixes[1]} : Keys{};
            each_key(rows, [&](Key key) {
                if ((key & known) == prefixes.lo) {
                    atomicAdd(&shared_.tally[0][(key >> shift) % threads], 1U);
                } else if ((key & known) == prefixes.hi) {
                    atomicAdd(&shared_.tally[1][(key >> shift) % threads], 1U);
                }
            });
        } else {
            const Keys ties = task_.source.coding.ties(task_.source.at(window_.current).key);
            each_key(rows, [&](Key key) {
                atomicAdd(&shared_.tally[0][key < ties.lo ? 0 : key <= ties.hi ? 1 : 2], 1U);
            });
        }
        __syncthreads();
    }

    // Takes in the counts of a pass over the whole window, and finds the next digits.
    template <class Count> __device__ void narrow(int pass, const Tally<Count>& tally) const {
        // While the neighbours agree, only the first row is counted.
        const bool agree = pass == 0 || shared_.prefixes[0] == shared_.prefixes[1];
        for (int side = 0; side < 2; ++side) {
            const auto own = static_cast<std::int64_t>(tally[agree ? 0 : side][threadIdx.x]);
            std::int64_t index = pass > 0 ? shared_.indices[side] : 0;
            const Key prefix = pass > 0 ? shared_.prefixes[side] : 0;
            std::int64_t before = 0;
            std::int64_t total = 0;
            cub::BlockScan<std::int64_t, threads>(shared_.scan).ExclusiveSum(own, before, total);
            __syncthreads();
            if (pass == 0 && total > 0 && is_quantile(out_.offer)) {
                const Position position(total, out_.offer);
                index = side == 0 ? position.index : position.next();
            }
            if (pass == 0 && threadIdx.x < 2) {
                shared_.up_to[threadIdx.x] = before + own;
            }
            if (pass == 0 && threadIdx.x == 0) {
                shared_.count = total;
            }
            if (total == 0 ? threadIdx.x == 0 : Span{before, before + own}.holds(index)) {
                shared_.indices[side] = index - before;
                shared_.prefixes[side] = prefix | Key{threadIdx.x} << shift_of(pass);
            }
        }
        __syncthreads();
    }

    __device__ void finish() const {
        if (threadIdx.x != 0) {
            return;
        }
        store(
            out_, output_, task_.source.coding, task_.job.min_count, shared_.count,
            [&](Position /*known*/) {
                return Keys{shared_.prefixes[0], shared_.prefixes[1]};
            },
            [&] {
                return Standing{task_.source.at(window_.current).present,
                                window_.rows.holds(window_.current), shared_.up_to[0],
                                shared_.up_to[1]};
            });
    }

private:
    __device__ static int shift_of(int pass) { return 64 - digit_bits * (pass + 1); }

    template <class Visitor> __device__ void each_key(Span rows, const Visitor& visitor) const {
        for (std::int64_t row = rows.lo + threadIdx.x; row < rows.hi; row += threads) {
            if (const KeyedRow found = task_.source.at(row); found.present) {
                visitor(found.key);
            }
        }
    }

    const Task& task_;
    std::int64_t output_;
    const Output& out_;
    Window window_;
    Shared& shared_;
};

// A thread block to a problem.
static __global__ __launch_bounds__(threads) void select_whole(const __grid_constant__ Task task) {
    __shared__ Search::Shared shared;
    const Search search(task, blockIdx.x, shared);
    for (int pass = 0; pass < search.passes(); ++pass) {
        search.count(pass, 0, 1);
        search.narrow(pass, shared.tally);
    }
    search.finish();
}

// One pass, with `parts` thread blocks to a problem. The one after the last stores the results.
static __global__ __launch_bounds__(threads) void select_parts(const __grid_constant__ Task task,
                                                               Tallies* const all, const int parts,
                                                               const int pass) {
    __shared__ Search::Shared shared;
    const Search search(task, blockIdx.x / parts, shared);
    Tallies& tallies = all[blockIdx.x / parts];
    for (int done = 0; done < lesser(pass, search.passes()); ++done) {
        search.narrow(done, tallies.passes[done]);
    }
    if (pass == digit_passes) {
        search.finish();
    } else if (pass < search.passes()) {
        search.count(pass, blockIdx.x % parts, parts);
        for (int side = 0; side < 2; ++side) {
            if (const std::uint32_t count = shared.tally[side][threadIdx.x]; count > 0) {
                atomicAdd(&tallies.passes[pass][side][threadIdx.x], count);
            }
        }
    }
}

// Enough to fill a GPU. Fewer problems than this are cut into parts.
constexpr std::int64_t select_blocks = 2048;
constexpr std::int64_t least_part_rows = 8192;

inline std::size_t select_scratch(std::int64_t problems, std::int64_t longest) {
    return longest / least_part_rows > 1 ? sizeof(Tallies) * lesser(problems, select_blocks) : 0;
}

inline void radix_select(const Task& task, std::int64_t outputs, std::int64_t longest,
                         Device device) {
    const std::int64_t problems = outputs * task.job.out_count;
    const std::int64_t parts =
        lesser(longest / least_part_rows, divide_up(select_blocks, greater(problems, 1)));
    if (parts <= 1) {
        gpu::launch(select_whole, problems, threads, 0, device, task);
        return;
    }
    cudaMemsetAsync(device.scratch, 0, select_scratch(problems, longest),
                    static_cast<cudaStream_t>(device.stream));
    for (int pass = 0; pass <= digit_passes; ++pass) {
        const int blocks = pass < digit_passes ? static_cast<int>(parts) : 1;
        gpu::launch(select_parts, problems * blocks, threads, 0, device, task,
                    static_cast<Tallies*>(device.scratch), blocks, pass);
    }
}

} // namespace windrow::ops::ranks
