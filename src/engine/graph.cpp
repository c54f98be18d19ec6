#include "src/engine/graph.hpp"

#include "codelets/codelet.hpp"

namespace windrow::engine {

using codelets::Stage;

Graph::Graph(Plan plan, Partitioning partitioning, RowSource& source, std::string column)
    : plan_(std::move(plan)), partitioning_(partitioning), source_(source),
      column_(std::move(column)) {}

void Graph::evaluate(const ops::RowRanges& ranges, Span outputs, const std::vector<Slice>& results,
                     Submission& submission) {
    const Span hull = ranges.hull(outputs);
    const Span gap = partitioning_.gap(ranges, outputs);
    Task task = gap.empty() ? start_task(Stage::evaluate, {hull})
                            : start_task(Stage::evaluate, {{hull.lo, gap.lo}, {gap.hi, hull.hi}});
    codelets::Arguments& arguments = task.arguments;
    task.write(ranges, outputs, results);
    if (!gap.empty()) {
        const Summary summary = merge(cover(gap, {ranges, outputs.lo, submission}), submission);
        arguments.parts[arguments.part_count++] = {task.add(summary.nodes, STARPU_R), gap};
    }
    const runtime::Handle overflow = plan_.can_overflow(std::min(hull.size(), ranges.width))
                                         ? runtime::temporary_vector(1, sizeof(std::uint64_t))
                                         : nullptr;
    arguments.overflow = task.add(overflow, STARPU_W);
    submit(task, submission);
    if (overflow) {
        submission.watch_overflow(overflow, ranges, column_);
    }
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

// The fewest groups that tile `rows`, in order.
std::vector<Graph::Summary> Graph::cover(Span rows, const Context& context) {
    std::vector<Summary> parts;
    while (!rows.empty()) {
        const Span partitions{rows.lo / partitioning_.rows, rows.hi / partitioning_.rows};
        std::size_t level = 0;
        std::int64_t size = 1;
        while (partitions.lo % (size * ops::max_merged) == 0 &&
               size * ops::max_merged <= partitions.size()) {
            size *= ops::max_merged;
            ++level;
        }
        parts.push_back(group(level, partitions.lo / size, context));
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
        Task task = start_task(Stage::summarise, {rows});
        return made[index] = produce(task, rows, context.submission);
    }
    const Span members{index * ops::max_merged, (index + 1) * ops::max_merged};
    std::vector<Summary> parts;
    for (std::int64_t member = members.lo; member < members.hi; ++member) {
        parts.push_back(group(level - 1, member, context));
    }
    const Summary whole = merge(std::move(parts), context.submission);
    // Unless a later window starts inside this group, none will need its members apart.
    if (!window_starts_in(context.ranges, context.first_output,
                          {whole.rows.lo + 1, whole.rows.hi})) {
        auto& below = groups_.at(level - 1);
        below.erase(below.lower_bound(members.lo), below.lower_bound(members.hi));
    }
    return made[index] = whole;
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
    const auto bytes = static_cast<std::int64_t>(codelets::summary_bytes(task.arguments, rows));
    Summary summary{runtime::temporary_vector(bytes, 1), rows};
    task.arguments.whole = {task.add(summary.nodes, STARPU_W), rows};
    submit(task, submission);
    return summary;
}

Task Graph::start_task(Stage stage, std::initializer_list<Span> rows) {
    std::vector<Slice> slices;
    for (const Span span : rows) {
        if (!span.empty()) {
            source_.slice(span, slices);
        }
    }
    Task task{plan_.arguments(), {}};
    task.arguments.stage = stage;
    task.read(slices);
    return task;
}

void Graph::submit(Task& task, Submission& submission) {
    if (submission.allows_cuda()) {
        scratch_.attach(task);
    }
    submission.submit(task);
}

} // namespace windrow::engine
