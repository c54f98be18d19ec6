// The CPU traversal of level 0, with one run in each lane. `Op` is the operator on this
// namespace's lanes, and `ScalarOp` is the same operator on one lane.

#include "blocks.inl"

#include "middles.inl"
#include "results.inl"

// The windows of runs that have no gaps. Those of a lane all have the same count, so this slides
// states without one, and does not look for missing rows: half the work of a sum.
template <class Op> class FullWindows {
public:
    using Whole = typename Op::State;

    template <class Runs, class Middle>
    WINDROW_INLINE FullWindows(const Op& op, Reach reach, const Runs& tail, const Runs& head,
                               const Middle& middle)
        : count_(middle(0).n + real(reach.offset + (reach.distance > 0 ? run_length : 0) - 1)) {
        slide_run(Uncounted{op}, reach, tail, head, Stripped<Middle>{middle}, totals_);
    }

    WINDROW_INLINE Whole operator[](int j) const { return with_count(totals_[j], count_); }

private:
    struct Rest {
        Bits words[sizeof(Whole) / sizeof(Bits) - 1];
    };

    WINDROW_INLINE static Rest without_count(const Whole& whole) {
        Rest rest;
        memcpy(static_cast<void*>(&rest), reinterpret_cast<const char*>(&whole) + sizeof(Real),
               sizeof rest);
        return rest;
    }
    WINDROW_INLINE static Whole with_count(const Rest& rest, Real count) {
        Whole whole;
        whole.n = count;
        memcpy(reinterpret_cast<char*>(&whole) + sizeof(Real), &rest, sizeof rest);
        return whole;
    }

    struct Uncounted {
        using State = Rest;
        static constexpr bool has_shortcuts = false;
        const Op& op;

        WINDROW_INLINE Rest identity() const { return without_count(op.identity()); }
        WINDROW_INLINE Rest lift(const Row& row) const {
            return without_count(op.lift({row.value, row.index, always()}));
        }
        WINDROW_INLINE Rest combine(const Rest& a, const Rest& b) const {
            return without_count(op.combine(with_count(a, real(0)), with_count(b, real(0))));
        }
    };

    template <class Middle> struct Stripped {
        const Middle& middle;
        WINDROW_INLINE Rest operator()(int head) const { return without_count(middle(head)); }
    };

    Real count_;
    Rest totals_[run_length];
};

template <class Op, class ScalarOp> void slide(const Job& job, LazyTree<ScalarOp>& tree) {
    const auto op = configured<Op>(job.parameters);
    const Reach reach(job.ranges.width);
    const Span runs = tail_runs(job);
    TileMiddles<Op, ScalarOp> middles;

    for (std::int64_t tile = runs.lo & -run_length; tile < runs.hi; tile += tile_runs) {
        const std::int64_t count = lesser(tile_runs, runs.hi - tile);
        middles.fill(job, tree, tile);

        for (int r = 0; r < count; r += lanes) {
            const auto tail = runs_at(tree, tile + r);
            const auto head = runs_at(tree, tile + r + reach.distance);
            const std::int64_t first = first_output(job, tile + r);
            if constexpr (Op::ignores_count) {
                if (tail.full && head.full && job.outputs.holds({first, first + Finished::rows})) {
                    write_results(op, job, first,
                                  FullWindows<Op>(op, reach, tail, head, middles.at(r)));
                    continue;
                }
            }
            typename Op::State totals[run_length];
            slide_run(op, reach, tail, head, middles.at(r), totals);
            write_results(op, job, first, totals);
        }
    }
}

template <class Op, class ScalarOp> void evaluate(const Job& job, Device /*unused*/) {
    const Span sliding = sliding_outputs(job);
    LazyTree<ScalarOp> tree(job, summarise_block<Op, ScalarOp>, !sliding.empty());
    if (!sliding.empty()) {
        slide<Op>(narrowed(job, sliding), tree);
    }
    if (sliding.hi < job.outputs.hi) {
        evaluate_each(narrowed(job, {sliding.hi, job.outputs.hi}), tree);
    }
}

template <class Op, class ScalarOp>
void summarise(const Job& job, Summary summary, Device /*unused*/) {
    LazyTree<ScalarOp> tree(job, summarise_block<Op, ScalarOp>, false);
    write_summary(tree.op(), tree, summary);
}

template <class Op, class ScalarOp> Kernels cpu_kernels() {
    return {evaluate<Op, ScalarOp>, summarise<Op, ScalarOp>, merge_on_cpu<ScalarOp>,
            segments_on_cpu<ScalarOp>};
}
