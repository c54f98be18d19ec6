// The CPU traversal of level 0, with one run in each lane. `Op` is the operator on this
// namespace's lanes, and `ScalarOp` is the same operator on one lane.

#include "blocks.inl"

#include "middles.inl"
#include "results.inl"
#include "words.inl"

#include "nodes.inl"

template <class Block>
WINDROW_INLINE bool are_full(const Block& block, std::int64_t run, int later = 0) {
    return every(equal(as_real(load(&block.level1.words[0][(run & (block_runs - 1)) + later])),
                       real(run_length)));
}

// No window may lie wholly before the series.
template <class Op, class ScalarOp> void slide(const Job& job, LazyTree<ScalarOp>& tree) {
    const auto op = configured<Op>(job.parameters);
    const Reach reach(job.ranges.width);
    const Span runs = tail_runs(job);
    const Middles ranges(job);
    Finished finished(job);
    [[maybe_unused]] const WordWindows<Op> words(op, job);

    for (std::int64_t group = runs.lo & -run_length; group < runs.hi; group += run_length) {
        const GroupMiddles<Op, ScalarOp> group_middles(op, ranges, tree, group);
        const auto* const tail_block = group >= 0 ? &tree.block(group / block_runs) : nullptr;
        for (std::int64_t run = greater(group, runs.lo & -lanes);
             run < lesser(group + run_length, runs.hi); run += lanes) {
            const std::int64_t head_run = run + reach.distance;
            const auto& head_block = tree.block(head_run >> (2 * run_bits));
            typename Op::State middles[2];
            group_middles.write(tail_block, head_block, run, middles);
            // Without results to fetch, the memory would be idle while the windows slide.
            if (bypasses_caches(job) && run % group_runs == 0 && head_run >= 0) {
                prefetch_rows<group_rows>(job.rows, head_run * run_length, 3);
            }
            finished.move_to(first_output(job, run));
            const auto head = runs_at(head_block.staged, head_run);
            const auto tail = tail_block != nullptr ? runs_at(tail_block->staged, run) : head;
            if constexpr (lifts_in_place<Op>) {
                words.slide(tail_block != nullptr ? &tail : nullptr, head, middles, finished);
            } else {
                // A second path makes larger states slower.
                constexpr bool shortens =
                    Op::has_shortcuts && sizeof(typename Op::State) <= 4 * sizeof(Bits);
                const bool full = shortens && tail_block != nullptr && are_full(*tail_block, run) &&
                                  are_full(head_block, head_run) &&
                                  are_full(head_block, head_run, 1) && are_large(middles) &&
                                  job.outputs.holds(first_output(job, run));
                typename Op::State totals[run_length];
                using Runs = decltype(head);
                if (full) {
                    Slider<shortens, Op, Runs, Runs>(op, reach, tail, head, middles)
                        .slide(0, totals);
                    finished.add(op, Steady<typename Op::State>{totals, totals[0].n});
                } else {
                    Slider<false, Op, Runs, Runs>(op, reach, tail, head, middles,
                                                  tail_block != nullptr)
                        .slide(0, totals);
                    finished.add(op, totals);
                }
            }
        }
    }
    flush_stores();
}

template <class Op, class ScalarOp> void evaluate(const Job& job, Device /*unused*/) {
    Span sliding = sliding_outputs(job);
    sliding.lo = lesser(greater(sliding.lo, job.ranges.ending_by(0)), sliding.hi);
    LazyTree<ScalarOp> tree(job, job.ranges.hull(job.outputs), summarise_block<Op, ScalarOp>,
                            total_at_once<ScalarOp>, !sliding.empty());
    if (!sliding.empty()) {
        slide<Op>(narrowed(job, sliding), tree);
    }
    for (const Span rest : {Span{job.outputs.lo, sliding.lo}, Span{sliding.hi, job.outputs.hi}}) {
        if (!rest.empty()) {
            evaluate_each(narrowed(job, rest), tree);
        }
    }
}

template <class Op, class ScalarOp>
void summarise(const Job& job, Summary summary, Device /*unused*/) {
    LazyTree<ScalarOp> tree(job, summary.rows, summarise_block<Op, ScalarOp>,
                            total_at_once<ScalarOp>, false);
    write_summary(tree.op(), tree, summary);
}

template <class Op, class ScalarOp> void segments(const SegmentJob& job, Device /*unused*/) {
    segments_on_cpu<ScalarOp>(job, summarise_block<Op, ScalarOp>, finish_listed<Op, ScalarOp>);
}

template <class Op, class ScalarOp> Kernels cpu_kernels() {
    return {evaluate<Op, ScalarOp>, summarise<Op, ScalarOp>, merge_on_cpu<ScalarOp>,
            segments<Op, ScalarOp>};
}
