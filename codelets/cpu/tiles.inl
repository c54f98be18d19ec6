// The CPU traversal of level 0, with one run in each lane. `Op` is the operator on this
// namespace's lanes, and `ScalarOp` is the same operator on one lane.

#include "blocks.inl"

#include "middles.inl"
#include "results.inl"
#include "uncounted.inl"

template <class Op, class ScalarOp> void slide(const Job& job, LazyTree<ScalarOp>& tree) {
    const auto op = configured<Op>(job.parameters);
    const Reach reach(job.ranges.width);
    const Span runs = tail_runs(job);
    TileMiddles<Op, ScalarOp> middles;
    Finished finished;

    for (std::int64_t tile = runs.lo & -run_length; tile < runs.hi; tile += tile_runs) {
        const std::int64_t count = lesser(tile_runs, runs.hi - tile);
        middles.fill(job, tree, tile);

        for (int r = 0; r < count; r += lanes) {
            const auto tail = runs_at(tree, tile + r);
            const auto head = runs_at(tree, tile + r + reach.distance);
            const std::int64_t first = first_output(job, tile + r);
            const auto middle = middles.at(r);
            // Without results to fetch, the memory would be idle while the windows slide.
            if (bypasses_caches(job) && r % group_runs == 0) {
                prefetch_rows<group_rows>(job.rows, (tile + r + reach.distance) * run_length, 3);
            }
            if constexpr (Op::ignores_count) {
                const bool full =
                    tail.full && head.full && job.outputs.holds({first, first + Finished::rows});
                if (full || lifts_in_place<Op>) {
                    const UncountedWindows<Op> windows(op, reach, tail, head, middle);
                    if (full) {
                        finished.add(op, job, first, windows.with_full_runs(reach, middle));
                    } else if constexpr (lifts_in_place<Op>) {
                        finished.add(op, job, first, windows.with_gaps(reach, tail, head, middle));
                    }
                    continue;
                }
            }
            if constexpr (!lifts_in_place<Op>) {
                typename Op::State totals[run_length];
                slide_run(op, reach, tail, head, middle, totals);
                finished.add(op, job, first, totals);
            }
        }
    }
    finished.write(job, Op::can_overflow);
    flush_stores();
}

template <class Op, class ScalarOp> void evaluate(const Job& job, Device /*unused*/) {
    const Span sliding = sliding_outputs(job);
    LazyTree<ScalarOp> tree(job, job.ranges.hull(job.outputs), summarise_block<Op, ScalarOp>,
                            !sliding.empty());
    if (!sliding.empty()) {
        slide<Op>(narrowed(job, sliding), tree);
    }
    if (sliding.hi < job.outputs.hi) {
        evaluate_each(narrowed(job, {sliding.hi, job.outputs.hi}), tree);
    }
}

template <class Op, class ScalarOp>
void summarise(const Job& job, Summary summary, Device /*unused*/) {
    LazyTree<ScalarOp> tree(job, summary.rows, total_block<Op, ScalarOp>, false);
    write_summary(tree.op(), tree, summary);
}

template <class Op, class ScalarOp> void segments(const SegmentJob& job, Device /*unused*/) {
    segments_on_cpu<ScalarOp>(job, summarise_block<Op, ScalarOp>, finish_listed<Op, ScalarOp>);
}

template <class Op, class ScalarOp> Kernels cpu_kernels() {
    return {evaluate<Op, ScalarOp>, summarise<Op, ScalarOp>, merge_on_cpu<ScalarOp>,
            segments<Op, ScalarOp>};
}
