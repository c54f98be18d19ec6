// Rows in shared memory, and the totals of parts of their runs.
#pragma once

#include "shared_totals.cuh"

namespace windrow::ops::gpu {

enum class Scan { none, backward, forward };

template <class Op> class Strip {
public:
    using State = typename Op::State;

    WINDROW_INLINE static int bytes(int runs) {
        return static_cast<int>(Stage<Op::domain>::bytes(runs)) * (Op::paired ? 2 : 1);
    }

    __device__ Strip(std::uint64_t* words, std::int64_t first_run, int runs)
        : stage_{words, first_run}, runs_(runs) {}

    __device__ std::int64_t first_run() const { return stage_.first_run; }
    __device__ std::int64_t first_row() const { return stage_.first_run * run_length; }
    __device__ bool has(std::int64_t row) const { return row - first_row() < runs_ * run_length; }

    // `threads` neighbours call this, and then the whole block await_stages().
    template <int threads> __device__ void fill(const Job& job) const {
        const int t = static_cast<int>(threadIdx.x % threads);
        stage_.template fill<threads>(job.rows, runs_, t);
        if constexpr (Op::paired) {
            partners().template fill<threads>(job.partner, runs_, t);
        }
    }

    // The same threads call this next. If the operator lifts in place, each row makes way for its
    // state, or with a scan for the word that `end_total` gives for its place.
    template <int threads, Scan scan> __device__ void lift(const Op& op) const {
        if constexpr (lifts_in_place<Op>) {
            for (int run = static_cast<int>(threadIdx.x % threads); run < runs_; run += threads) {
                lift_run<scan>(op, stage_.after(run));
            }
        }
    }

    // The total of part of a run, in the direction of `scan`. The strip must not have been scanned.
    template <Scan scan> __device__ State total(const OnStage<Op>& op, Places part) const {
        const int run = part.lo >> run_bits;
        const int first = part.lo & (run_length - 1);
        const int count = part.hi - part.lo;
        State total = op.identity();
        if (count == 0) {
            return total;
        }
#pragma unroll 1
        for (int i = 0; i < count; ++i) {
            total = scan == Scan::backward
                        ? scalar::prepended(op, row(run, first + count - 1 - i), total)
                        : scalar::appended(op, total, row(run, first + i));
        }
        if constexpr (lifts_in_place<Op>) {
            total.n = __popc(stage_.present(run) & ((1U << count) - 1) << first);
        }
        return total;
    }

    // The total of the rows between `place` and a run boundary: the next one, for a strip that has
    // been scanned backward, or else the last.
    template <Scan scan> __device__ State end_total(const OnStage<Op>& op, int place) const {
        constexpr bool backward = scan == Scan::backward;
        const int run = place >> run_bits;
        const int k = place & (run_length - 1);
        if constexpr (lifts_in_place<Op>) {
            const unsigned present = stage_.present(run);
            State total = op.lift(row(run, k));
            total.n = __popc(backward ? (k > 0 ? present >> k : 0) : present & ~(~0U << k));
            return total;
        } else {
            return total<scan>(op, backward ? Places{place, -(-place & -run_length)}
                                            : Places{place - k, place});
        }
    }

private:
    template <Scan scan> __device__ static void lift_run(const Op& op, Stage<Op::domain> run) {
        unsigned present = 0;
        State total = op.identity();
#pragma unroll
        for (int i = 0; i < run_length; ++i) {
            const int k = scan == Scan::backward ? run_length - 1 - i : i;
            const scalar::Row row = run.row(0, k);
            if constexpr (scan == Scan::none) {
                run.words[k] = word_of(op.lift(row));
            } else if constexpr (scan == Scan::backward) {
                total = k > 0 ? op.combine(op.lift(row), total) : op.identity();
                run.words[k] = word_of(total);
            } else {
                run.words[k] = word_of(total);
                total = op.combine(total, op.lift(row));
            }
            present |= row.present ? 1U << k : 0;
        }
        run.present(0) = present;
    }

    __device__ Stage<Domain::real> partners() const {
        return {stage_.after(runs_).words, stage_.first_run};
    }
    __device__ auto row(int run, int k) const {
        if constexpr (Op::paired) {
            return paired_with(stage_.row(run, k), partners().row(run, k).value);
        } else {
            return stage_.row(run, k);
        }
    }

    Stage<Op::domain> stage_;
    int runs_;
};

} // namespace windrow::ops::gpu
