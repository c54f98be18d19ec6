// Brings rows from global memory to a block's shared memory, widened to 64 bits.
#pragma once

#include "../ops/tree.hpp"
#include "launch.cuh"

namespace windrow::ops::gpu {

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffffU;

// As `configured`, for a kernel's own argument. A copy whose weights are looked up would lie in
// local memory.
template <class Op> __device__ const Op& in_place(const Parameters& parameters) {
    static_assert(sizeof(Op) == sizeof(Parameters), "an operator has no members of its own");
    return static_cast<const Op&>(parameters);
}

// Any one row of the series, straight from global memory.
template <Domain domain> __device__ inline scalar::Row row_at(const Rows& rows, std::int64_t row) {
    const Piece* const piece = rows.holding({row, row + 1});
    return piece != nullptr ? scalar::row_in<domain>(*piece, row - piece->rows.lo, row)
                            : scalar::Row{nan_bits, static_cast<std::uint64_t>(row), false};
}

template <class Op>
__device__ typename Op::State lifted_at(const Op& op, const Job& job, std::int64_t row) {
    const scalar::Row found = row_at<Op::domain>(job.rows, row);
    if constexpr (Op::paired) {
        return op.lift(paired_with(found, row_at<Domain::real>(job.partner, row).value));
    } else {
        return op.lift(found);
    }
}

// From global to shared memory. Where the GPU can, the word bypasses the registers and arrives by
// the next await_stages().
__device__ inline void copy_word(std::uint64_t* to, const void* from) {
#if __CUDA_ARCH__ >= 800
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address), "l"(from));
#else
    *to = __ldg(static_cast<const std::uint64_t*>(from));
#endif
}

__device__ inline void prefetch(const void* line) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
}

// Asks the L2 cache for the run at `row`. A thread block spends most of its life between loads, too
// long to keep the memory busy, so each one fetches for a block that will start a little later.
__device__ inline void prefetch_run(const Rows& rows, std::int64_t row) {
    const Piece& piece = rows.pieces[rows.count > 0 ? rows.count - 1 : 0];
    if (piece.rows.holds(row)) {
        prefetch(static_cast<const char*>(piece.values) +
                 (row - piece.rows.lo) * size_of(piece.type));
    }
}

// Runs in shared memory. One word of padding per run lets the threads of a warp, each on its own
// run, use different banks. That word has a bit for each row that is present, which `fill` sets in
// the integer domain only.
template <Domain domain> struct Stage {
    static constexpr int run_words = run_length + 1;

    std::uint64_t* words;
    std::int64_t first_run;

    WINDROW_INLINE static constexpr std::size_t bytes(int runs) {
        return sizeof(std::uint64_t) * run_words * runs;
    }

    // The same memory, seen from `runs` runs further on.
    __device__ Stage after(int runs) const { return {words + runs * run_words, first_run + runs}; }

    __device__ std::uint64_t& word(int row) const { return words[row + (row >> run_bits)]; }

    __device__ std::uint16_t& present(int run) const {
        return reinterpret_cast<std::uint16_t&>(words[run * run_words + run_length]);
    }

    // Says which rows are present. A whole warp calls this, on neighbouring rows.
    __device__ void mark(int row, bool is_present) const {
        const unsigned votes = __ballot_sync(whole_warp, is_present);
        if (row % run_length == 0) {
            present(row >> run_bits) = votes >> (row % warp_size);
        }
    }

    __device__ scalar::Row row(int run, int k) const {
        const auto start = static_cast<std::uint64_t>((first_run + run) * run_length);
        return scalar::staged_row<domain>(words[run * run_words + k],
                                          domain == Domain::integer ? present(run) : 0, start, k);
    }

    // Starts loading an even number of runs. So does each thread `t` of `threads` neighbours, and
    // then the whole block calls await_stages().
    template <int threads>
    __device__ void fill(const Rows& rows, int runs, int t = static_cast<int>(threadIdx.x)) const {
        const int count = runs * run_length;
        const Span span{first_run * run_length, first_run * run_length + count};
        const Piece* const piece = rows.holding(span);
        if (piece == nullptr || piece->valid != nullptr) {
            fill_ragged<threads>(rows, span.lo, count, t);
            return;
        }
        visit(piece->type, [&](auto type) {
            const auto* const values = static_cast<const decltype(type)*>(piece->values);
            copy<threads>(values + (span.lo - piece->rows.lo), count, t);
        });
        if constexpr (domain == Domain::integer) {
            for (int run = t; run < runs; run += threads) {
                present(run) = 0xffff;
            }
        }
    }

private:
    // In batches of independent loads, whose addresses differ by constants.
    template <int threads, class T> __device__ void copy(const T* from, int count, int t) const {
        constexpr bool native = domain == Domain::real ? std::is_same_v<T, double> : sizeof(T) == 8;
        constexpr int batch = native ? 4 : 8;
        constexpr int stride = threads / run_length * run_words;
        std::uint64_t* to = &word(t);
        from += t;
        // Whole batches need no test for each word.
#pragma unroll 1
        for (; native && count >= batch * threads; count -= batch * threads) {
#pragma unroll
            for (int k = 0; k < batch; ++k) {
                copy_word(to + k * stride, from + k * threads);
            }
            from += batch * threads;
            to += batch * stride;
        }
#pragma unroll 1
        for (int left = count - t; left > 0; left -= batch * threads) {
            T values[batch] = {};
#pragma unroll
            for (int k = 0; k < batch; ++k) {
                if (k * threads < left) {
                    native ? copy_word(to + k * stride, from + k * threads)
                           : static_cast<void>(values[k] = __ldg(from + k * threads));
                }
            }
#pragma unroll
            for (int k = 0; k < batch; ++k) {
                if (!native && k * threads < left) {
                    to[k * stride] = widen<domain>(values[k]);
                }
            }
            from += batch * threads;
            to += batch * stride;
        }
    }

    // For spans with a validity mask, several pieces, or rows that no piece has.
    template <int threads>
    __device__ void fill_ragged(const Rows& rows, std::int64_t first_row, int count, int t) const {
        const bool before_series = first_row + count <= 0; // as an expanding window's start is
        for (int i = t; i < count; i += threads) {
            const scalar::Row found = before_series ? scalar::Row{nan_bits, 0, false}
                                                    : row_at<domain>(rows, first_row + i);
            word(i) = found.value;
            if constexpr (domain == Domain::integer) {
                mark(i, found.present);
            }
        }
    }
};

__device__ inline void await_stages() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// The block's dynamic shared memory.
__device__ inline std::uint64_t* shared_words() {
    extern __shared__ __align__(16) std::uint64_t words[];
    return words;
}

template <class State> struct CountedRun {
    State total;
    unsigned present; // a bit for each row
};

// Takes the count from the presence bits instead of from the states. For an operator that does not
// use the count to combine, the compiler then drops it, which halves the registers and the
// arithmetic of a sum.
template <class Op, class Run>
__device__ CountedRun<typename Op::State> counted_run_total(const Op& op, const Run& run) {
    unsigned present = 0;
    auto total = scalar::run_total(op, [&](int k) {
        const auto row = run(k);
        present |= row.present ? 1U << k : 0;
        return row;
    });
    total.n = __popc(present);
    return {total, present};
}

using scalar::lifts_in_place;
using scalar::OnStage;
using scalar::word_of;

// Where node `i` goes in a shared array that has a spare place after each run, as Stage has.
template <class Index> WINDROW_INLINE constexpr int padded(Index i) {
    return static_cast<int>(i) + (static_cast<int>(i) >> run_bits);
}

__device__ inline std::int64_t grid_thread() {
    return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

} // namespace windrow::ops::gpu
