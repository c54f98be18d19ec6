// Launches each way to reduce on a GPU, on the default stream.
#pragma once

#include <stdexcept>
#include <string>

// Thrust would otherwise compile each kernel for 32-bit counts too.
#define THRUST_FORCE_64_BIT_OFFSET_TYPE
#include <cub/device/device_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>

#include "src/lab/bench/classic_kernels.cuh"
#include "src/lab/bench/gpu.hpp"

namespace windrow::lab::bench {

inline void check_cuda(cudaError_t error, const char* action) {
    if (error != cudaSuccess) {
        throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                                 cudaGetErrorString(error));
    }
}

// Grows in a way's first run, so that the timed ones allocate nothing.
class Scratch {
public:
    explicit Scratch(Gpu& gpu) : gpu_(gpu) {}

    template <class T> T* room_for(std::size_t count) {
        if (count * sizeof(T) > size_) {
            memory_.reset();
            size_ = 0;
            memory_ = gpu_.allocate(count * sizeof(T));
            size_ = count * sizeof(T);
        }
        return reinterpret_cast<T*>(memory_.get());
    }

    // `call` takes the first two arguments of a function of CUB's.
    template <class Call> void lend_to_cub(const Call& call) {
        std::size_t bytes = 0;
        check_cuda(call(nullptr, bytes), "size CUB's scratch memory");
        check_cuda(call(room_for<std::byte>(bytes + 1), bytes), "run CUB's reduction");
    }

private:
    Gpu& gpu_;
    std::shared_ptr<std::byte> memory_;
    std::size_t size_ = 0;
};

// The libraries load whole vectors only through a plain pointer.
template <class T> const T* iterator_of(LoadColumn<T> load) { return load.values; }
template <class Load> auto iterator_of(Load load) {
    return thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), load);
}

// Even no rows need a block, to write the identity.
inline unsigned blocks_for(std::int64_t rows, std::int64_t block_rows) {
    return static_cast<unsigned>(ops::greater(ops::divide_up(rows, block_rows), 1));
}

template <class Load, class Op> struct GpuWays {
    using Total = TotalOf<Op>;

    Load load;
    std::int64_t rows;
    Total* total;
    Scratch& scratch;
    int resident_blocks; // that the GPU runs at once

    void launch(Way way) const {
        switch (way) {
        case Way::thrust:
            return by_thrust();
        case Way::cub:
            return scratch.lend_to_cub([&](void* memory, std::size_t& bytes) {
                return cub::DeviceReduce::Reduce(memory, bytes, iterator_of(load), total, rows,
                                                 Op{}, Op::identity());
            });
        case Way::atomic:
            return by_atomics(atomic_per_row<Op, Load>);
        case Way::shared_tree:
            return by_atomics(atomic_per_block<SharedTree, Op, Load>);
        case Way::shared_atomic:
            return by_atomics(atomic_per_block<SharedAtomics, Op, Load>);
        case Way::global_tree:
            return by_global_tree<1>();
        case Way::global_tree_2:
            return by_global_tree<2>();
        case Way::relaunch:
            return by_ranges<SharedTree>(block_threads, block_threads);
        case Way::two_pass:
            return by_two_passes<SharedTree>();
        case Way::two_pass_warp:
            return by_two_passes<WarpShuffles>();
        case Way::snapshot:
            if constexpr (std::is_same_v<Op, Greatest>) {
                return by_atomics(atomic_past_snapshot<Op, Load>);
            }
            [[fallthrough]];
        default:
            throw std::logic_error("the GPU has no such baseline for this workload");
        }
    }

    void by_thrust() const {
        const auto first = iterator_of(load);
        const Total found =
            thrust::reduce(thrust::device, first, first + rows, Op::identity(), Op{});
        check_cuda(cudaMemcpy(total, &found, sizeof found, cudaMemcpyDefault), "store a total");
    }

    void by_atomics(void (*kernel)(Load, std::int64_t, Total*)) const {
        start_total<Op><<<1, 1>>>(total);
        kernel<<<blocks_for(rows, block_threads), block_threads>>>(load, rows, total);
    }

    template <int rows_per_thread> void by_global_tree() const {
        constexpr std::int64_t block_rows = rows_per_thread * block_threads;
        const std::int64_t blocks = blocks_for(rows, block_rows);
        Total* const work = scratch.room_for<Total>(blocks * block_rows + 2 * blocks);
        until_one(block_rows, block_rows, work + blocks * block_rows,
                  [&]<class From>(From from, std::int64_t count, std::int64_t each, Total* to) {
                      global_tree<rows_per_thread, Op>
                          <<<blocks_for(count, each), block_threads>>>(from, count, work, to);
                  });
    }

    template <class Block> void by_two_passes() const {
        const std::int64_t strides =
            blocks_for(rows, std::int64_t{resident_blocks} * block_threads);
        by_ranges<Block>(strides * block_threads, resident_blocks);
    }

    template <class Block> void by_ranges(std::int64_t block_rows, std::int64_t later_rows) const {
        until_one(block_rows, later_rows,
                  scratch.room_for<Total>(std::size_t{2} * blocks_for(rows, block_rows)),
                  [&]<class From>(From from, std::int64_t count, std::int64_t each, Total* to) {
                      range_per_block<Block, Op>
                          <<<blocks_for(count, each), block_threads>>>(from, count, each, to);
                  });
    }

    // Passes over the rows, `block_rows` to a block, and then over the totals of the pass before,
    // `later_rows` to a block, until one is left. `totals` holds twice those of the first pass.
    template <class Pass>
    void until_one(std::int64_t block_rows, std::int64_t later_rows, Total* totals,
                   const Pass& pass) const {
        std::int64_t count = blocks_for(rows, block_rows);
        pass(load, rows, block_rows, count == 1 ? total : totals);
        while (count > 1) {
            const std::int64_t left = blocks_for(count, later_rows);
            pass(LoadColumn<Total>{totals}, count, later_rows, left == 1 ? total : totals + count);
            totals += count;
            count = left;
        }
    }
};

} // namespace windrow::lab::bench
