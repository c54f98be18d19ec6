#include "src/exec/handles/continuation.hpp"

#include "codelets/codelet.hpp"
#include "src/exec/handles/chunk_source.hpp"

namespace windrow::engine {
namespace {

// A task reads and copies up to a partition besides its own rows, so that follows the first chunk.
Partitioning lasting_partitioning(const Measure& measure, const CheckedWork& first,
                                  std::int64_t asked, const Placement& placement) {
    std::int64_t rows = asked;
    if (asked == 0) {
        const std::int64_t usual = usual_partitioning(measure, first, 0, placement).rows;
        rows = std::clamp<std::int64_t>(std::min(usual, first.rows()), 1 << 14, 1 << 24);
    }
    const std::int64_t width = std::min(measure.window().width, std::int64_t{1} << 40);
    return {std::max(whole_blocks(rows),
                     codelets::needs_rows(measure.arguments()) ? wider_than(width) : 0)};
}

// What tasks for the outputs from `next` on will read of `input`. Its rows from `fresh` on are the
// program's, and are copied.
std::vector<Slice> rows_to_keep(const Chunks& input, ChunkSource& source, std::int64_t fresh,
                                const Graph& graph, std::int64_t next) {
    const Measure& measure = graph.measure();
    const ops::RowRanges all = measure.window().ranges(ops::endless);
    const ops::RowRanges ranges =
        codelets::needs_rows(measure.arguments()) ? with_own_rows(all) : all;
    const Span window = ranges.at(next);
    const std::int64_t size = graph.partitioning().rows;
    const std::int64_t end = input.rows();
    std::vector<Slice> kept;
    for (Span rows{window.lo, window.lo}; rows.hi < end;) {
        const Slice& piece = input.all()[input.overlapping({rows.hi, end}).lo];
        rows.lo = std::max(rows.hi, piece.span.lo);
        const Span partition{rows.lo / size * size, (rows.lo / size + 1) * size};
        rows.hi = std::min(partition.hi, end);
        if (partition.hi > std::min(window.hi, end) ||
            window_starts_in(ranges, {next, INT64_MAX}, partition)) {
            kept.push_back(rows.hi <= fresh ? piece : source.copy(rows));
        }
    }
    return kept;
}

void blank_from(std::int64_t output, const Chunks& result, Submission& submission) {
    for (const Slice& chunk : result.all()) {
        if (chunk.span.hi > output) {
            submission.blank(chunk, {std::max(output, chunk.span.lo), chunk.span.hi});
        }
    }
}

} // namespace

std::shared_ptr<Submission> Continuation::submit(const std::vector<HandleWork>& work, bool last,
                                                 const Placement& placement,
                                                 std::int64_t partition_rows,
                                                 Submission::Callback when_done,
                                                 std::int64_t* result_rows) {
    if (ended_) {
        throw Failure(Cause::usage,
                      "the series has ended, or one of its jobs could not be submitted");
    }
    const std::vector<CheckedWork> checked = check(work, Accept::vectors);
    const std::int64_t rows = checked.front().rows();
    const Span outputs = outputs_for(rows, last);
    check_results(work, checked, Span{outputs.size(), ops::endless});
    *result_rows = outputs.size();
    if (std::min(window_.width, rows_ + rows) > INT32_MAX &&
        std::ranges::any_of(work, [](const HandleWork& one) {
            return codelets::needs_rows(one.measure.arguments());
        })) {
        throw Failure(Cause::memory, "a series keeps at most {} rows for quantiles and ranks",
                      INT32_MAX);
    }

    Placement chosen = placement;
    chosen.stay_on_gpu = rows == 0 && on_gpu_;
    const auto fill = [&](const std::shared_ptr<Submission>& submission) {
        if (rows_ == 0) {
            columns_.clear();
        }
        ended_ = true; // if what follows throws
        for (std::size_t m = 0; m < work.size(); ++m) {
            const Measure& measure = work[m].measure;
            if (m == columns_.size()) {
                const Partitioning partitioning = lasting_partitioning(
                    measure, checked[m], partition_rows, submission->placement());
                columns_.push_back({{measure, partitioning}, {}});
                columns_[m].kept.resize(measure.inputs().size());
            }
            extend(columns_[m], checked[m], outputs, last, *submission);
        }
        if (latest_) {
            submission->depend_on(latest_, verdict_);
        }
        verdict_ = withdraw_after_faults(work, checked, *submission);
        latest_ = verdict_ ? submission : nullptr;
        rows_ += rows;
        outputs_ = outputs.hi;
        on_gpu_ = submission->placement().stay_on_gpu;
        ended_ = last;
        if (last) {
            columns_.clear();
        }
    };
    // Whatever goes wrong once the series has begun to change is the job's failure.
    return submit_checked(checked, chosen, std::move(when_done),
                          [&](const std::shared_ptr<Submission>& submission) {
                              submission->attempt([&] { fill(submission); });
                          });
}

void Continuation::extend(Column& column, const CheckedWork& chunk, Span outputs, bool last,
                          Submission& submission) const {
    CheckedWork work;
    for (std::size_t i = 0; i < chunk.inputs.size(); ++i) {
        work.inputs.push_back(chunk.inputs[i].after(column.kept[i], rows_));
    }
    for (const Chunks& result : chunk.results) {
        work.results.push_back(result.after({}, outputs.lo));
    }
    const std::int64_t rows = rows_ + chunk.rows();
    const ops::RowRanges ranges = window_.ranges(last ? rows : ops::endless);
    Graph& graph = column.graph;
    std::vector<ChunkSource> sources = attach_sources(work.inputs, graph, submission);
    submit_outputs(graph, ranges, outputs, work.results, submission);
    for (const Chunks& result : work.results) {
        blank_from(outputs.hi, result, submission);
    }
    if (last || chunk.rows() == 0) {
        return;
    }
    graph.prepare(ranges, graph.partitioning().task_at(ranges, outputs.hi), rows, submission);
    for (std::size_t i = 0; i < sources.size(); ++i) {
        column.kept[i] = rows_to_keep(work.inputs[i], sources[i], rows_, graph, outputs.hi);
    }
}

} // namespace windrow::engine
