#include "src/exec/column/graph.hpp"

#include <algorithm>

#include "codelets/codelet.hpp"

namespace windrow::engine {

using codelets::Stage;

Graph::Graph(const Measure& measure, Partitioning partitioning, std::vector<RowSource*> sources)
    : measure_(measure), partitioning_(partitioning), sources_(std::move(sources)) {}

void Graph::evaluate(const ops::RowRanges& ranges, Span outputs, const std::vector<Slice>& results,
                     Submission& submission, Span series) {
    Span hull = ranges.hull(outputs);
    if (codelets::needs_rows(measure_.arguments())) {
        hull = with_own_rows(ranges, outputs, hull);
    }
    const Span gap = partitioning_.gap(ranges, outputs);
    Task task = gap.empty() ? start_task(Stage::evaluate, {hull})
                            : start_task(Stage::evaluate, {{hull.lo, gap.lo}, {gap.hi, hull.hi}});
    codelets::Arguments& arguments = task.arguments;
    task.write(ranges, outputs, results);
    arguments.series = series;
    if (!gap.empty()) {
        const Summary summary = merge(cover(gap, {ranges, outputs.lo, submission}), submission);
        arguments.parts[arguments.part_count++] = {task.add(summary.nodes, STARPU_R), gap};
    }
    submit(task, measure_.can_fail(std::min(hull.size(), ranges.width)), submission);
}

void Graph::prepare(const ops::RowRanges& ranges, Span next, std::int64_t rows,
                    Submission& submission) {
    const Span known{0, rows / partitioning_.rows * partitioning_.rows};
    cover(partitioning_.gap(ranges, next).overlap(known), {ranges, next.lo, submission});
    for (auto& level : groups_) {
        while (!level.empty() && level.begin()->second.rows.lo < ranges.at(next.lo).lo) {
            level.erase(level.begin());
        }
    }
}

// The fewest groups and adopted summaries that tile `rows`, in order.
std::vector<Graph::Summary> Graph::cover(Span rows, const Context& context) {
    std::vector<Summary> parts;
    while (!rows.empty()) {
        const auto adopted = adopted_.lower_bound(rows.lo);
        const std::int64_t end =
            adopted != adopted_.end() ? std::min(adopted->first, rows.hi) : rows.hi;
        const Span partitions{rows.lo / partitioning_.rows, end / partitioning_.rows};
        std::size_t level = 0;
        std::int64_t size = 1;
        while (partitions.lo % (size * ops::max_merged) == 0 &&
               size * ops::max_merged <= partitions.size()) {
            size *= ops::max_merged;
            ++level;
        }
        parts.push_back(partitions.empty() ? adopted->second
                                           : group(level, partitions.lo / size, context));
        rows.lo = parts.back().rows.hi;
    }
    return parts;
}

Graph::Summary Graph::group(std::size_t level, std::int64_t index, const Context& context) {
    auto& made = groups_.at(level);
    if (const auto found = made.find(index); found != made.end()) {
        return found->second;
    }
    if (level == 0) {
        const Span rows{index * partitioning_.rows, (index + 1) * partitioning_.rows};
        return made[index] = summarise(rows, context.submission);
    }
    const Span members{index * ops::max_merged, (index + 1) * ops::max_merged};
    std::vector<Summary> parts;
    for (std::int64_t member = members.lo; member < members.hi; ++member) {
        parts.push_back(group(level - 1, member, context));
    }
    const Summary whole = merge(std::move(parts), context.submission);
    // Unless a later window starts inside this group, none will need its members apart.
    if (!window_starts_in(context.ranges, {context.first_output, INT64_MAX},
                          {whole.rows.lo + 1, whole.rows.hi})) {
        auto& below = groups_.at(level - 1);
        below.erase(below.lower_bound(members.lo), below.lower_bound(members.hi));
    }
    return made[index] = whole;
}

Graph::Summary Graph::summarise(Span rows, Submission& submission) {
    Task task = start_task(Stage::summarise, {rows});
    return produce(task, rows, submission);
}

Graph::Summary Graph::merge(std::vector<Summary> parts, Submission& submission) {
    while (parts.size() > 1) {
        const auto first =
            parts.end() - std::min<std::ptrdiff_t>(std::ssize(parts), ops::max_merged);
        Task task = start_task(Stage::merge, {});
        for (auto part = first; part != parts.end(); ++part) {
            task.arguments.parts[task.arguments.part_count++] = {task.add(part->nodes, STARPU_R),
                                                                 part->rows};
        }
        *first = produce(task, {first->rows.lo, parts.back().rows.hi}, submission);
        parts.erase(first + 1, parts.end());
    }
    return parts.front();
}

// Submits a task that writes the summary of `rows`.
Graph::Summary Graph::produce(Task& task, Span rows, Submission& submission) {
    Summary summary{summary_vector(task.arguments, rows), rows};
    task.arguments.whole = {task.add(summary.nodes, STARPU_W), rows};
    submit(task, task.arguments.stage == Stage::summarise && measure_.can_fault(), submission);
    return summary;
}

Task Graph::start_task(Stage stage, std::initializer_list<Span> rows) {
    Task task{measure_.arguments(), {}};
    task.arguments.stage = stage;
    std::copy_if(rows.begin(), rows.end(), task.arguments.spans,
                 [](Span span) { return !span.empty(); });
    for (std::size_t input = 0; input < sources_.size(); ++input) {
        std::vector<Slice> slices;
        for (const Span span : task.arguments.spans) {
            if (!span.empty()) {
                sources_[input]->slice(span, slices);
            }
        }
        task.read(input, slices);
    }
    return task;
}

void Graph::submit(Task& task, bool can_fail, Submission& submission) {
    const runtime::Handle faults =
        can_fail ? runtime::temporary_vector(1, sizeof(codelets::Faults)) : nullptr;
    task.arguments.faults = task.add(faults, STARPU_W);
    if (submission.allows_cuda()) {
        scratch_.attach(task);
    }
    submission.submit(task);
    if (faults) {
        submission.watch(faults, task.arguments.ranges, measure_.name(),
                         task.arguments.series.empty() ? 0 : task.arguments.outputs.size());
    }
}

} // namespace windrow::engine
