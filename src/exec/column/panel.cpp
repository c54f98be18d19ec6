#include "src/exec/column/panel.hpp"

#include "codelets/codelet.hpp"
#include "src/exec/partitioning.hpp"

namespace windrow::engine {
namespace {

// However short a column is, it costs about as much as this many rows.
constexpr std::int64_t least_column_rows = 1 << 10;

void compute_measure(const Plan& plan, std::size_t index, const Batch& inputs,
                     const Array* results) {
    const ops::RowRanges ranges = plan.query.window.ranges(inputs.rows);
    const Span outputs{0, plan.query.window.output_count(inputs.rows)};
    const Measure& measure = plan.measures[index].front();
    PanelJob job(measure, inputs.columns, inputs.rows);
    job.arguments.ranges = ranges;
    job.arguments.spans[0] = ranges.hull(outputs);
    if (plan.needs_rows) {
        job.arguments.spans[0] = with_own_rows(ranges, outputs, job.arguments.spans[0]);
    }
    job.write(outputs, results);
    if (const std::optional<Failure> failure = failure_in(job.run(), ranges, measure.name())) {
        throw Failure(*failure);
    }
}

} // namespace

bool stays_on_cores(const Placement& placement) {
    using runtime::Device;
    return (placement.device == Device::automatic || placement.device == Device::cpu) &&
           placement.has_worker(STARPU_CPU_WORKER);
}

// Each column goes to one core, so they must be short, or enough to keep all cores busy.
bool is_panel(std::size_t count, std::int64_t rows, const StreamOptions& options) {
    const bool many = count >= 8 * runtime::pipeline_depth();
    const std::int64_t longest = options.partition_rows > 0 ? whole_blocks(options.partition_rows)
                                 : many                     ? 1 << 22
                                                            : 1 << 15;
    return count > 1 && rows > 0 && rows <= longest && stays_on_cores(options.placement);
}

void compute_panel(const Plan& plan, const Batch& inputs, const Batch& results,
                   const Placement& placement) {
    for_each_measure(plan, inputs.rows, placement, [&](std::size_t m, std::size_t first_result) {
        compute_measure(plan, m, inputs, &results.columns[first_result]);
    });
}

// With several tasks for each worker, they all end at about the same time.
std::size_t panel_share(std::size_t count, std::int64_t rows) {
    constexpr std::size_t least_task_rows = 1 << 15;
    return std::max({least_task_rows / (rows + least_column_rows),
                     count / (4 * runtime::pipeline_depth()), std::size_t{1}});
}

bool is_small_call(const Plan& plan, std::int64_t rows, std::int64_t series) {
    constexpr std::int64_t most_rows = 1 << 16;
    return plan.is_plain() && rows > 0 &&
           std::max(rows, least_column_rows) <= most_rows / std::ssize(plan.measures) / series;
}

void compute_here(const Plan& plan, const Batch& inputs, const Batch& results) {
    const Array* next = results.columns.data();
    for (std::size_t m = 0; m < plan.measures.size(); ++m) {
        compute_measure(plan, m, inputs, next);
        next += plan.measures[m].front().results().size();
    }
}

PanelJob::PanelJob(const Measure& measure, const std::vector<Array>& columns, std::int64_t rows)
    : arguments(measure.arguments()) {
    arguments.spans[0] = {0, rows};
    buffers_.reserve(2 * (measure.inputs().size() + arguments.result_count) + 1);
    for (std::size_t i = 0; i < measure.inputs().size(); ++i) {
        const Array& column = columns[measure.inputs()[i]];
        codelets::Input& input = arguments.inputs[i];
        input.pieces[input.count++] = {
            add(column.values.get()), add(column.valid.get()), {0, rows}, column.type};
    }
}

int PanelJob::add(const void* memory) {
    if (memory == nullptr) {
        return codelets::no_buffer;
    }
    buffers_.push_back(memory);
    return static_cast<int>(buffers_.size()) - 1;
}

void PanelJob::write(Span outputs, const Array* results) {
    arguments.outputs = outputs;
    for (int i = 0; i < arguments.result_count; ++i) {
        arguments.results[i] = {add(results[i].values.get()), add(results[i].valid.get()), outputs,
                                results[i].type};
    }
}

codelets::Faults PanelJob::run() {
    codelets::Faults faults;
    arguments.faults = add(&faults);
    codelets::run_here(arguments, buffers_);
    return faults;
}

void for_each_measure(const Plan& plan, std::int64_t rows, const Placement& placement,
                      const std::function<void(std::size_t, std::size_t)>& work) {
    const std::size_t count = plan.measures.size();
    const std::size_t share = panel_share(count, rows);
    const auto results_of = [&](std::size_t m) {
        return plan.measures[m].front().results().size();
    };
    run_tasks(placement, [&](Submission& submission) {
        for (std::size_t first = 0, result = 0; first < count;) {
            const std::size_t end = std::min(first + share, count);
            const auto take_share = [&, first, end, result]() mutable {
                for (; first < end; result += results_of(first++)) {
                    work(first, result);
                }
            };
            submission.run(runtime::JobKind::panel, static_cast<std::int64_t>(end - first) * rows,
                           take_share, first);
            for (; first < end; ++first) {
                result += results_of(first);
            }
        }
    });
}

} // namespace windrow::engine
