// The textbook reduction kernels. Each takes any number of rows, and pads with the identity.
#pragma once

#include "src/lab/bench/reductions.hpp"

namespace windrow::lab::bench {

constexpr int block_threads = 256;
constexpr int warp_threads = 32;

template <class Op> using TotalOf = typename Op::Total;

template <class T> __device__ void combine_atomically(Add<T> /*op*/, T* total, T value) {
    using Word = std::conditional_t<std::is_integral_v<T>, unsigned long long, T>;
    atomicAdd(reinterpret_cast<Word*>(total), static_cast<Word>(value));
}

// There is no atomicMax for doubles. Their bits rise with a positive value, and fall as a negative
// one rises.
__device__ inline void combine_atomically(Greatest /*op*/, double* total, double value) {
    if (const long long bits = __double_as_longlong(value); bits >= 0) {
        atomicMax(reinterpret_cast<long long*>(total), bits);
    } else {
        atomicMin(reinterpret_cast<unsigned long long*>(total), bits);
    }
}

__device__ inline std::int64_t thread_row() {
    return std::int64_t{blockIdx.x} * block_threads + threadIdx.x;
}

template <class Op, class Load>
__device__ TotalOf<Op> padded(const Load& load, std::int64_t row, std::int64_t rows) {
    return row < rows ? static_cast<TotalOf<Op>>(load(row)) : Op::identity();
}

// Halves `count` nodes, a power of two, until the first is their total.
template <class Op> __device__ TotalOf<Op> fold_in_place(TotalOf<Op>* nodes, unsigned count) {
    __syncthreads();
    for (unsigned half = count / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) {
            nodes[threadIdx.x] = Op{}(nodes[threadIdx.x], nodes[threadIdx.x + half]);
        }
        __syncthreads();
    }
    return nodes[0];
}

// Three ways for a block to combine a value from each thread. Thread 0 gets the total.

struct SharedTree {
    template <class Op> static __device__ TotalOf<Op> total(TotalOf<Op> value) {
        __shared__ TotalOf<Op> nodes[block_threads];
        nodes[threadIdx.x] = value;
        return fold_in_place<Op>(nodes, block_threads);
    }
};

struct SharedAtomics {
    template <class Op> static __device__ TotalOf<Op> total(TotalOf<Op> value) {
        __shared__ TotalOf<Op> shared;
        if (threadIdx.x == 0) {
            shared = Op::identity();
        }
        __syncthreads();
        combine_atomically(Op{}, &shared, value);
        __syncthreads();
        return shared;
    }
};

struct WarpShuffles {
    template <class Op> static __device__ TotalOf<Op> warp_total(TotalOf<Op> value) {
        for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
            value = Op{}(value, __shfl_down_sync(~0U, value, distance));
        }
        return value;
    }

    template <class Op> static __device__ TotalOf<Op> total(TotalOf<Op> value) {
        constexpr int warps = block_threads / warp_threads;
        __shared__ TotalOf<Op> of_warps[warps];
        value = warp_total<Op>(value);
        if (threadIdx.x % warp_threads == 0) {
            of_warps[threadIdx.x / warp_threads] = value;
        }
        __syncthreads();
        return warp_total<Op>(padded<Op>(LoadColumn<TotalOf<Op>>{of_warps}, threadIdx.x, warps));
    }
};

// Kernels that combine into one total, which must start as the identity.

template <class Op> __global__ void start_total(TotalOf<Op>* total) { *total = Op::identity(); }

template <class Op, class Load>
__global__ void atomic_per_row(Load load, std::int64_t rows, TotalOf<Op>* total) {
    if (thread_row() < rows) {
        combine_atomically(Op{}, total, static_cast<TotalOf<Op>>(load(thread_row())));
    }
}

// Only for an operator that picks one of its operands: a stale snapshot then costs an atomic, but
// loses nothing.
template <class Op, class Load>
__global__ void atomic_past_snapshot(Load load, std::int64_t rows, TotalOf<Op>* total) {
    __shared__ TotalOf<Op> snapshot;
    if (threadIdx.x == 0) {
        snapshot = *static_cast<volatile TotalOf<Op>*>(total);
    }
    const TotalOf<Op> value = padded<Op>(load, thread_row(), rows);
    __syncthreads();
    if (Op{}(snapshot, value) != snapshot) {
        combine_atomically(Op{}, total, value);
    }
}

template <class Block, class Op, class Load>
__global__ void atomic_per_block(Load load, std::int64_t rows, TotalOf<Op>* total) {
    const TotalOf<Op> own = Block::template total<Op>(padded<Op>(load, thread_row(), rows));
    if (threadIdx.x == 0) {
        combine_atomically(Op{}, total, own);
    }
}

// Kernels that write a total for each block.

// The tree works on a widened copy in `work`: in the rows themselves, sums would overflow.
template <int rows_per_thread, class Op, class Load>
__global__ void global_tree(Load load, std::int64_t rows, TotalOf<Op>* work, TotalOf<Op>* totals) {
    constexpr int count = rows_per_thread * block_threads;
    const std::int64_t first = std::int64_t{blockIdx.x} * count;
    for (unsigned i = threadIdx.x; i < count; i += block_threads) {
        work[first + i] = padded<Op>(load, first + i, rows);
    }
    const TotalOf<Op> own = fold_in_place<Op>(work + first, count);
    if (threadIdx.x == 0) {
        totals[blockIdx.x] = own;
    }
}

template <class Block, class Op, class Load>
__global__ void range_per_block(Load load, std::int64_t rows, std::int64_t block_rows,
                                TotalOf<Op>* totals) {
    const std::int64_t first = blockIdx.x * block_rows;
    const std::int64_t end = ops::lesser(first + block_rows, rows);
    TotalOf<Op> own = Op::identity();
    for (std::int64_t row = first + threadIdx.x; row < end; row += block_threads) {
        own = Op{}(own, load(row));
    }
    own = Block::template total<Op>(own);
    if (threadIdx.x == 0) {
        totals[blockIdx.x] = own;
    }
}

} // namespace windrow::lab::bench
