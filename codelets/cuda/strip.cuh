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

    __device__ std::int64_t first_row() const { return stage_.first_run * run_length; }
    __device__ bool has(std::int64_t row) const { return row - first_row() < runs_ * run_length; }

    // The whole block calls this, and then await_stages().
    template <int threads> __device__ void fill(const Job& job) const {
        stage_.template fill<threads>(job.rows, runs_);
        if constexpr (Op::paired) {
            partners().template fill<threads>(job.partner, runs_);
        }
    }

    // For an operator that lifts in place: each row of `run` makes way for its state, or for the
    // total of the run up to and with it, from the side of `scan`.
    template <Scan scan> __device__ void lift(const Op& op, int run) const {
        const Stage<Op::domain> own = stage_.after(run);
        unsigned present = 0;
        State total = op.identity();
#pragma unroll
        for (int i = 0; i < run_length; ++i) {
            const int k = scan == Scan::backward ? run_length - 1 - i : i;
            const scalar::Row row = own.row(0, k);
            total = scan == Scan::none       ? op.lift(row)
                    : scan == Scan::backward ? op.combine(op.lift(row), total)
                                             : op.combine(total, op.lift(row));
            own.words[k] = word_of(total);
            present |= row.present ? 1U << k : 0;
        }
        own.present(0) = present;
    }

    // The total of part of a run, in the direction of `scan`. If the strip has been `scanned` that
    // way, the part must begin where the scan did.
    template <Scan scan>
    __device__ State total(const OnStage<Op>& op, Places part, bool scanned) const {
        constexpr bool backward = scan == Scan::backward;
        const int run = part.lo >> run_bits;
        const int first = part.lo & (run_length - 1);
        const int count = part.hi - part.lo;
        State total = op.identity();
        if (count == 0) {
            return total;
        }
        if (lifts_in_place<Op> && scanned) {
            total = op.lift(row(run, backward ? first : count - 1));
        } else {
#pragma unroll 1
            for (int i = 0; i < count; ++i) {
                total = backward ? scalar::prepended(op, row(run, first + count - 1 - i), total)
                                 : scalar::appended(op, total, row(run, first + i));
            }
        }
        if constexpr (lifts_in_place<Op>) {
            total.n = __popc(stage_.present(run) & ((1U << count) - 1) << first);
        }
        return total;
    }

private:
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
