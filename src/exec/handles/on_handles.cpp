#include "src/exec/handles/on_handles.hpp"

#include <algorithm>
#include <deque>

#include "codelets/codelet.hpp"
#include "src/exec/handles/chunk_source.hpp"

namespace windrow::engine {
namespace {

// A plan of a thousand children takes StarPU 40 ms, and the cost grows with their square.
constexpr std::int64_t most_partitions = 256;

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

Partitioning partitioning_for(const Measure& measure, const CheckedWork& work, std::int64_t asked,
                              const Placement& placement) {
    const std::int64_t least = codelets::needs_rows(measure.arguments())
                                   ? wider_than(std::min(measure.window().width, work.rows()))
                                   : 0;
    return {std::max(usual_partitioning(measure, work, asked, placement).rows, least)};
}

// The outputs of each task. None crosses from one chunk of a result to the next.
std::vector<Span> cut_outputs(const std::vector<Chunks>& results, const ops::RowRanges& ranges,
                              Partitioning partitioning, bool on_host) {
    std::vector<Span> tasks;
    for (std::int64_t first = 0; first < results.front().rows(); first = tasks.back().hi) {
        std::int64_t end = ops::endless;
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

void submit_tasks(const HandleWork& work, const CheckedWork& checked, std::int64_t partition_rows,
                  Submission& submission) {
    const Measure& measure = work.measure;
    const auto& [inputs, results] = checked;
    const Placement& placement = submission.placement();
    const bool on_host = !placement.stay_on_gpu;
    const Partitioning partitioning = partitioning_for(measure, checked, partition_rows, placement);
    const ops::RowRanges ranges = measure.window().ranges(checked.rows());
    const std::vector<Span> tasks = cut_outputs(results, ranges, partitioning, on_host);
    std::vector<std::vector<Slice>> all_targets;
    all_targets.reserve(results.size());
    for (const Chunks& result : results) {
        all_targets.push_back(targets(result, tasks, on_host));
    }

    const auto halo =
        submission.allows_cuda() && on_host ? std::optional(ranges.width) : std::nullopt;
    std::deque<ChunkSource> chunk_sources;
    std::vector<RowSource*> sources;
    sources.reserve(inputs.size());
    for (const Chunks& input : inputs) {
        sources.push_back(&chunk_sources.emplace_back(input, partitioning, halo, submission));
    }
    Graph graph(measure, partitioning, sources);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        std::vector<Slice> slices;
        slices.reserve(all_targets.size());
        for (const std::vector<Slice>& result : all_targets) {
            slices.push_back(result[i]);
        }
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

std::vector<Slice> result_chunks(const std::vector<CheckedWork>& work) {
    std::vector<Slice> chunks;
    for (const CheckedWork& column : work) {
        for (const Chunks& result : column.results) {
            chunks.insert(chunks.end(), result.all().begin(), result.all().end());
        }
    }
    return chunks;
}

} // namespace

std::shared_ptr<Submission> submit_on_handles(const std::vector<HandleWork>& work,
                                              const Placement& placement,
                                              std::int64_t partition_rows,
                                              Submission::Callback when_done,
                                              std::int64_t* result_rows) {
    const std::vector<CheckedWork> checked = check(work);
    if (result_rows != nullptr) {
        *result_rows = checked.front().results.front().rows();
    }
    // Two threads must not make partition plans on one input. That happens only with a GPU, and
    // never on a worker, which must not wait here for a thread that StarPU is throttling.
    static std::recursive_mutex planning;
    std::unique_lock lock(planning, std::defer_lock);
    if (placement.allows_cuda() && !runtime::on_worker()) {
        lock.lock();
    }

    Placement chosen = placement;
    chosen.stay_on_gpu =
        placement.allows_cuda() &&
        (placement.device == runtime::Device::cuda ||
         !std::all_of(checked.begin(), checked.end(), [](const CheckedWork& column) {
             return std::all_of(column.inputs.begin(), column.inputs.end(),
                                std::mem_fn(&Chunks::settled_on_host));
         }));
    auto submission = Submission::make(chosen);
    try {
        for (std::size_t i = 0; i < work.size(); ++i) {
            submit_tasks(work[i], checked[i], partition_rows, *submission);
        }
        if (std::ranges::any_of(work,
                                [](const HandleWork& one) { return one.measure.can_fault(); })) {
            submission->withdraw_if_spoilt(result_chunks(checked));
        }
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

} // namespace windrow::engine
