// Evaluates any ranges on the CPU, one output at a time: buckets, strides and cut windows.
#pragma once

#include "lazy_tree.hpp"
#include "widen.hpp"

namespace windrow::ops {

// Level 0 for a Cursor.
template <class Op> struct RowSource {
    struct Window {
        WideRows<run_length> columns[Op::paired ? 2 : 1];
    };

    const Job* job;
    LazyTree<Op>* tree;
    Recent<Window, 3>* windows;

    WINDROW_INLINE auto run(std::int64_t index) const {
        const Window& window = windows->get(index >> run_bits, [&](Window& fresh) {
            fresh.columns[0].template load<Op::domain>(job->rows, index & -run_length);
            if constexpr (Op::paired) {
                fresh.columns[1].template load<Domain::real>(job->partner, index & -run_length);
            }
        });
        const std::int64_t place = index & (run_length - 1);
        const std::uint64_t present =
            Op::domain == Domain::integer ? window.columns[0].present[place] : 0;
        return [=, &op = tree->op(), values = window.columns[0].run(place),
                partners = window.columns[Op::paired ? 1 : 0].run(place)](int k) {
            const auto word = [k](const std::uint64_t* run) {
                std::uint64_t value = 0;
                memcpy(&value, run + k, sizeof value); // it may be a double
                return value;
            };
            const auto start = static_cast<std::uint64_t>(index * run_length);
            const scalar::Row row = scalar::staged_row<Op::domain>(word(values), present, start, k);
            return op.lift(Op::paired ? paired_with(row, word(partners)) : scalar::Pair{row, 0});
        };
    }
    __attribute__((noinline)) typename Op::State above(Span runs) const {
        return tree->total(runs);
    }
};

template <class Op> void evaluate_each(const Job& job, LazyTree<Op>& tree) {
    Recent<typename RowSource<Op>::Window, 3> windows;
    Cursor<Op, RowSource<Op>> cursor(tree.op(), {&job, &tree, &windows});
    for (std::int64_t i = 0; i < job.outputs.size(); ++i) {
        const auto total = cursor.total(job.ranges.at(job.outputs.lo + i));
        for (int o = 0; o < job.out_count; ++o) {
            if (!scalar::store_result(tree.op(), total, job.out[o], job.min_count, i)) {
                note_overflow(job, job.outputs.lo + i);
            }
        }
    }
}

template <class Op> void merge_on_cpu(const Merge& merge, Device /*unused*/) {
    merge_summaries(configured<Op>(merge.parameters), merge);
}

} // namespace windrow::ops
