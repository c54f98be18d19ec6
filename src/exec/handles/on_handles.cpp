#include "src/exec/handles/on_handles.hpp"

#include <algorithm>

#include "codelets/codelet.hpp"

namespace windrow::engine {
namespace {

// A plan of a thousand children takes StarPU 40 ms, and the cost grows with their square.
constexpr std::int64_t most_partitions = 256;

Partitioning partitioning_for(const Measure& measure, const CheckedWork& work, std::int64_t asked,
                              const Placement& placement) {
    const std::int64_t least = codelets::needs_rows(measure.arguments())
                                   ? wider_than(std::min(measure.window().width, work.rows()))
                                   : 0;
    return {std::max(usual_partitioning(measure, work, asked, placement).rows, least)};
}

// The outputs of each task. None crosses from one chunk of a result to the next.
std::vector<Span> cut_outputs(const std::vector<Chunks>& results, const ops::RowRanges& ranges,
                              Span outputs, Partitioning partitioning, bool on_host) {
    std::vector<Span> tasks;
    for (std::int64_t first = outputs.lo; first < outputs.hi; first = tasks.back().hi) {
        std::int64_t end = outputs.hi;
        bool divisible = on_host;
        for (const Chunks& result : results) {
            const auto index = static_cast<std::size_t>(result.overlapping({first, first + 1}).lo);
            end = std::min(end, result.all()[index].span.hi);
            divisible = divisible && result.can_partition(index);
        }
        // Tasks that write one handle run one after another, so cut that only to bound their size.
        const Span usual = partitioning.task_at(ranges, first);
        const bool fits = (end - first - 1) * ranges.step < partitioning.rows;
        tasks.push_back({first, fits && !divisible ? end : std::min(end, usual.hi)});
    }
    return tasks;
}

// Where each task writes `result`.
std::vector<Slice> targets(const Chunks& result, const std::vector<Span>& tasks, bool on_host) {
    std::vector<Slice> slices;
    auto task = tasks.begin();
    for (std::size_t index = 0; index < result.all().size(); ++index) {
        const Slice& chunk = result.all()[index];
        std::vector<Span> spans;
        for (; task != tasks.end() && chunk.span.holds(*task); ++task) {
            spans.push_back(*task);
        }
        const bool divide = spans.size() > 1 && on_host && result.can_partition(index);
        const auto views =
            divide ? result.partition(index, spans) : std::vector(spans.size(), chunk);
        slices.insert(slices.end(), views.begin(), views.end());
    }
    return slices;
}

// Consecutive series of a panel for each task. Tasks can run side by side only on parts of the
// results.
std::vector<Span> cut_series(const CheckedWork& panel, std::int64_t asked,
                             const Placement& placement) {
    const std::int64_t series = panel.series();
    if (placement.stay_on_gpu || !std::ranges::all_of(panel.results, [](const Chunks& result) {
            return result.can_partition(0);
        })) {
        return {{0, series}};
    }
    const std::int64_t rows = choose_partition_rows(asked, 0, series * panel.rows(), placement);
    const std::int64_t share =
        std::max(rows / panel.rows(), ops::divide_up(series, most_partitions));
    std::vector<Span> tasks;
    for (std::int64_t first = 0; first < series; first += share) {
        tasks.push_back({first, std::min(first + share, series)});
    }
    return tasks;
}

// Element `i` of each.
std::vector<Slice> slices_of_task(const std::vector<std::vector<Slice>>& results, std::size_t i) {
    std::vector<Slice> slices;
    slices.reserve(results.size());
    for (const std::vector<Slice>& result : results) {
        slices.push_back(result[i]);
    }
    return slices;
}

void submit_panel(const Measure& measure, const CheckedWork& panel, std::int64_t partition_rows,
                  Submission& submission) {
    const std::vector<Span> tasks = cut_series(panel, partition_rows, submission.placement());
    std::vector<std::vector<Slice>> all_targets;
    for (const Chunks& result : panel.results) {
        all_targets.push_back(tasks.size() > 1 ? result.partition_panel(tasks) : result.all());
    }
    Graph graph(measure, {wider_than(panel.rows())});
    const std::vector<ChunkSource> sources = attach_sources(panel.inputs, graph, submission);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        graph.evaluate(measure.window().ranges(panel.rows()), {0, panel.results.front().rows()},
                       slices_of_task(all_targets, i), submission, tasks[i]);
    }
}

void submit_column(const Measure& measure, const CheckedWork& column, std::int64_t partition_rows,
                   const std::vector<Span>& outputs, Submission& submission) {
    Graph graph(measure, partitioning_for(measure, column, partition_rows, submission.placement()));
    const std::vector<ChunkSource> sources = attach_sources(column.inputs, graph, submission);
    for (const Span some : outputs) {
        submit_outputs(graph, measure.window().ranges(column.rows()), some, column.results,
                       submission);
    }
}

bool is_settled_on_host(const std::vector<CheckedWork>& work) {
    return std::ranges::all_of(work, [](const CheckedWork& column) {
        return std::ranges::all_of(column.inputs, &Chunks::settled_on_host);
    });
}

} // namespace

// Rows that may be on a GPU get one task per chunk: there, few large tasks are fastest.
Partitioning usual_partitioning(const Measure& measure, const CheckedWork& work, std::int64_t asked,
                                const Placement& placement) {
    std::int64_t largest = 0;
    for (const Chunks& input : work.inputs) {
        for (const Slice& chunk : input.all()) {
            largest = std::max(largest, chunk.span.size());
        }
    }
    const bool on_host = !placement.stay_on_gpu;
    const bool computes = measure.arguments().program.size > 0;
    if (!on_host && computes) {
        // A task stores its share of an expression, unless it only summarises that on a GPU.
        constexpr std::int64_t most_stored = 1 << 25;
        const bool fused = measure.window().shape == Shape::whole &&
                           codelets::can_fuse(measure.arguments()) &&
                           work.inputs.front().is_on_gpu();
        const std::int64_t rows = fused ? largest : std::min(largest, most_stored);
        return {std::max(rows / ops::block_rows, std::int64_t{1}) * ops::block_rows};
    }
    if (!on_host && largest == work.rows()) {
        return {(largest / ops::block_rows + 1) * ops::block_rows};
    }
    const std::int64_t usual =
        choose_partition_rows(asked, computes ? 1 : 0, work.rows(), placement);
    const std::int64_t least = on_host ? largest / most_partitions : largest;
    return {ops::divide_up(std::max(usual, least), ops::block_rows) * ops::block_rows};
}

std::vector<ChunkSource> attach_sources(const std::vector<Chunks>& inputs, Graph& graph,
                                        Submission& submission) {
    const auto halo = submission.allows_cuda() && !submission.placement().stay_on_gpu
                          ? std::optional(graph.measure().window().ranges(0).width)
                          : std::nullopt;
    std::vector<ChunkSource> sources;
    std::vector<RowSource*> pointers;
    sources.reserve(inputs.size());
    pointers.reserve(inputs.size());
    for (const Chunks& input : inputs) {
        pointers.push_back(&sources.emplace_back(input, graph.partitioning(), halo, submission));
    }
    graph.read_from(std::move(pointers));
    return sources;
}

void submit_outputs(Graph& graph, const ops::RowRanges& ranges, Span outputs,
                    const std::vector<Chunks>& results, Submission& submission) {
    const bool on_host = !submission.placement().stay_on_gpu;
    const std::vector<Span> tasks =
        cut_outputs(results, ranges, outputs, graph.partitioning(), on_host);
    std::vector<std::vector<Slice>> all_targets;
    all_targets.reserve(results.size());
    for (const Chunks& result : results) {
        all_targets.push_back(targets(result, tasks, on_host));
    }
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        const std::vector<Slice> slices = slices_of_task(all_targets, i);
        graph.evaluate(ranges, tasks[i], slices, submission);
        // A GPU's part of a divided result has to come home, and can do so beside later tasks.
        for (const Slice& slice : slices) {
            if (on_host && tasks.size() > 1 && slice.span.size() == tasks[i].size() &&
                starpu_data_get_home_node(slice.values.get()) == STARPU_MAIN_RAM) {
                submission.fetch(slice.values);
                submission.fetch(slice.valid);
            }
        }
    }
}

runtime::Handle withdraw_after_faults(const std::vector<HandleWork>& work,
                                      const std::vector<CheckedWork>& checked,
                                      Submission& submission) {
    if (std::ranges::none_of(work, [](const HandleWork& one) { return one.measure.can_fault(); })) {
        return nullptr;
    }
    std::vector<Slice> chunks;
    for (const CheckedWork& column : checked) {
        for (const Chunks& result : column.results) {
            chunks.insert(chunks.end(), result.all().begin(), result.all().end());
        }
    }
    return submission.withdraw_if_spoilt(chunks);
}

std::shared_ptr<Submission>
submit_checked(const std::vector<CheckedWork>& work, Placement placement,
               Submission::Callback when_done,
               const std::function<void(const std::shared_ptr<Submission>&)>& fill) {
    // Two threads must not make partition plans on one input. That happens only with a GPU, and
    // never on a worker, which must not wait here for a thread that StarPU is throttling.
    static std::recursive_mutex planning;
    std::unique_lock lock(planning, std::defer_lock);
    const bool with_gpu = placement.allows_cuda();
    if (with_gpu && !runtime::on_worker()) {
        lock.lock();
    }
    placement.stay_on_gpu =
        with_gpu && (placement.stay_on_gpu || placement.device == runtime::Device::cuda ||
                     !is_settled_on_host(work));
    // Each task reads a panel's whole matrix, which one on a GPU would have to fetch. And a core is
    // done with a block of rows before a GPU has them.
    const auto suits_cores = [&](const CheckedWork& one) {
        return one.series() > 0 ||
               (placement.device == runtime::Device::automatic && one.rows() <= ops::block_rows);
    };
    if (with_gpu && !placement.stay_on_gpu && std::ranges::any_of(work, suits_cores) &&
        placement.has_worker(STARPU_CPU_WORKER)) {
        placement.device = runtime::Device::cpu;
    }
    auto submission = Submission::make(placement);
    try {
        fill(submission);
    } catch (const std::exception& error) {
        if (!submission->has_tasks()) {
            throw;
        }
        submission->fail(error.what()); // the caller must be able to wait for those
    }
    lock = {};
    if (submission->waits_for_data()) {
        submission->show_to_starpu();
    }
    submission->seal(std::move(when_done));
    return submission;
}

std::shared_ptr<Submission>
submit_on_handles(const std::vector<HandleWork>& work, const Placement& placement,
                  std::int64_t partition_rows, Submission::Callback when_done,
                  std::int64_t* result_rows, const std::optional<std::vector<Span>>& only) {
    const std::vector<CheckedWork> checked = check(work, Accept::matrices_too);
    check_results(work, checked);
    if (result_rows != nullptr) {
        *result_rows = checked.front().results.front().rows();
    }
    const auto fill = [&](const std::shared_ptr<Submission>& submission) {
        for (std::size_t i = 0; i < work.size(); ++i) {
            const std::vector<Span> all{{0, checked[i].results.front().rows()}};
            checked[i].series() > 0
                ? submit_panel(work[i].measure, checked[i], partition_rows, *submission)
                : submit_column(work[i].measure, checked[i], partition_rows, only ? *only : all,
                                *submission);
        }
        withdraw_after_faults(work, checked, *submission);
    };
    return submit_checked(checked, placement, std::move(when_done), std::ref(fill));
}

} // namespace windrow::engine
