#include "src/exec/resident/resident_times.hpp"

#include <array>
#include <utility>

#include "codelets/codelet.hpp"
#include "codelets/cuda/time_ranges.hpp"
#include "src/exec/stages/bounds.hpp"

namespace windrow::engine {
namespace {

// More would not leave the ranges and an expression room in one scratch handle.
constexpr std::int64_t most_timed_rows = std::int64_t{1} << 29;

Task timed_task(const TimedHandles& work, std::size_t measure) {
    const Measure& own = work.plan.measures[measure].front();
    const Slice& times = work.inputs.back().all().front();
    Task task{own.arguments(), {}};
    task.arguments.spans[0] = times.span;
    task.arguments.search = {task.add(times.values, STARPU_R),
                             fixed_reach(work.plan.query).value()};
    for (std::size_t i = 0; i < own.inputs().size(); ++i) {
        task.read(i, work.inputs[own.inputs()[i]].all());
    }
    std::size_t first = 0;
    for (const auto& earlier : std::span(work.plan.measures).first(measure)) {
        first += earlier.front().results().size();
    }
    std::vector<Slice> results;
    for (std::size_t i = 0; i < own.results().size(); ++i) {
        results.push_back(work.results[first + i].all().front());
    }
    // For all that is known here, each window may hold any rows.
    task.write({-ops::endless / 2, 1, ops::endless, times.span.hi}, times.span, results);
    return task;
}

bool suits_the_kernels(const TimedHandles& work) {
    const Query& query = work.plan.query;
    if (!query.timing || query.keys > 0 || !query.then.empty() || !query.custom.empty() ||
        work.plan.needs_rows || query.window.shape != Shape::rolling || query.window.step != 1) {
        return false;
    }
    const Span reach = fixed_reach(query).value_or(Span{min_time, max_time});
    const std::int64_t rows = work.inputs.back().rows();
    const auto whole = [&](const Chunks& column) {
        return column.all().size() == 1 && column.rows() == rows;
    };
    const auto reads_time = [&](const std::vector<Measure>& own) {
        return std::ranges::count(own.front().inputs(), work.inputs.size() - 1) > 0;
    };
    return Span{-ops::farthest_time, ops::farthest_time}.holds(reach) && rows <= most_timed_rows &&
           std::all_of(work.inputs.begin(), work.inputs.end(), whole) &&
           std::all_of(work.results.begin(), work.results.end(), whole) &&
           !work.inputs.back().all().front().valid &&
           std::none_of(work.plan.measures.begin(), work.plan.measures.end(), reads_time);
}

std::array<std::atomic<std::size_t>, STARPU_MAXNODES> claimed_bytes;

} // namespace

std::shared_ptr<GpuClaim> GpuClaim::make(const TimedHandles& work, const Placement& placement) {
    if (!placement.allows_cuda() || !suits_the_kernels(work) ||
        (placement.device != runtime::Device::cuda &&
         std::all_of(work.inputs.begin(), work.inputs.end(),
                     std::mem_fn(&Chunks::settled_on_host)))) {
        return nullptr;
    }
    const std::vector<unsigned> nodes = runtime::gpu_nodes();
    const auto holder = std::find_if(nodes.begin(), nodes.end(), [&](unsigned node) {
        return runtime::valid_on(work.inputs.back().all().front().values.get(), node);
    });
    const unsigned chosen = holder != nodes.end() ? *holder : nodes.front();
    // A scratch handle is rounded up to a power of two.
    std::size_t bytes = 0;
    for (std::size_t measure = 0; measure < work.plan.measures.size(); ++measure) {
        bytes = std::max(bytes, 2 * codelets::scratch_bytes(timed_task(work, measure).arguments));
    }
    bytes += (work.inputs.size() + work.results.size()) * work.inputs.back().rows() *
             (sizeof(double) + 1);
    const starpu_ssize_t room = starpu_memory_get_total(chosen);
    auto claim = std::make_shared<GpuClaim>(chosen, bytes);
    return room < 0 || claimed_bytes.at(chosen) < static_cast<std::size_t>(room) ? claim : nullptr;
}

GpuClaim::GpuClaim(unsigned node, std::size_t bytes) : node_(node), bytes_(bytes) {
    claimed_bytes.at(node_) += bytes_;
}

void GpuClaim::release() { claimed_bytes[node_] -= std::exchange(bytes_, 0); }

std::shared_ptr<Submission> roll_on_gpu(const TimedHandles& work, Placement placement) {
    placement.device = runtime::Device::cuda;
    auto submission = Submission::make(placement);
    Scratch scratch;
    try {
        for (std::size_t measure = 0; measure < work.plan.measures.size(); ++measure) {
            Task task = timed_task(work, measure);
            const runtime::Handle faults = runtime::temporary_vector(1, sizeof(codelets::Faults));
            task.arguments.faults = task.add(faults, STARPU_W);
            scratch.attach(task);
            submission->submit(task);
            submission->watch(faults, task.arguments.ranges,
                              work.plan.measures[measure].front().name());
        }
    } catch (const std::exception& error) {
        submission->fail(error.what());
    }
    return submission;
}

std::vector<Chunks> aliases_of(const std::vector<Chunks>& columns, unsigned node) {
    std::vector<Chunks> made;
    for (const Chunks& column : columns) {
        Slice chunk = column.all().front();
        chunk.values = runtime::alias_on(node, chunk.values);
        chunk.valid = chunk.valid ? runtime::alias_on(node, chunk.valid) : nullptr;
        made.emplace_back(chunk);
    }
    return made;
}

} // namespace windrow::engine
