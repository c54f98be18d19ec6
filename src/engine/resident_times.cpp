#include "src/engine/resident_times.hpp"

#include <array>
#include <utility>

#include "codelets/codelet.hpp"
#include "codelets/cuda/time_ranges.hpp"
#include "src/engine/table/lister.hpp"

namespace windrow::engine {
namespace {

// More would not leave the ranges and an expression room in one scratch handle.
constexpr std::int64_t most_timed_rows = std::int64_t{1} << 29;

Task timed_task(const TimedHandles& work, std::size_t measure) {
    const Plan& plan = work.measures[measure];
    const Slice& times = work.inputs.back().all().front();
    Task task{plan.arguments(), {}};
    task.arguments.spans[0] = times.span;
    task.arguments.search = {task.add(times.values, STARPU_R), fixed_reach(work.query).value()};
    for (std::size_t i = 0; i < plan.inputs().size(); ++i) {
        task.read(i, work.inputs[plan.inputs()[i]].all());
    }
    std::size_t first = 0;
    for (const Plan& earlier : std::span(work.measures).first(measure)) {
        first += earlier.results().size();
    }
    std::vector<Slice> results;
    for (std::size_t i = 0; i < plan.results().size(); ++i) {
        results.push_back(work.results[first + i].all().front());
    }
    // For all that is known here, each window may hold any rows.
    task.write({-ops::endless / 2, 1, ops::endless, times.span.hi}, times.span, results);
    return task;
}

bool suits_the_kernels(const TimedHandles& work) {
    const Query& query = work.query;
    if (!query.timing || query.keys > 0 || !query.then.empty() || !query.custom.empty() ||
        query.needs_rows() || query.window.shape != Shape::rolling || query.window.step != 1) {
        return false;
    }
    const Span reach = fixed_reach(query).value_or(Span{dawn, dusk});
    const std::int64_t rows = work.inputs.back().rows();
    const auto whole = [&](const Chunks& column) {
        return column.all().size() == 1 && column.rows() == rows;
    };
    const auto reads_time = [&](const Plan& plan) {
        return std::count(plan.inputs().begin(), plan.inputs().end(), work.inputs.size() - 1) > 0;
    };
    return Span{-ops::farthest_time, ops::farthest_time}.holds(reach) && rows <= most_timed_rows &&
           std::all_of(work.inputs.begin(), work.inputs.end(), whole) &&
           std::all_of(work.results.begin(), work.results.end(), whole) &&
           !work.inputs.back().all().front().valid &&
           std::none_of(work.measures.begin(), work.measures.end(), reads_time);
}

std::array<std::atomic<std::size_t>, STARPU_MAXNODES> claimed_bytes;

// Handles of our own for the memory that some others have on one node, acquired on the host.
class Aliases {
public:
    Aliases(const TimedHandles& of, unsigned node)
        : node_(node), work{of.query, of.measures, alias(of.inputs, STARPU_R),
                            alias(of.results, STARPU_W)} {
        for (const auto& [handle, mode] : all_) {
            starpu_data_acquire_on_node(handle, STARPU_MAIN_RAM, mode);
        }
    }
    ~Aliases() {
        for (const auto& [handle, mode] : all_) {
            starpu_data_release_on_node(handle, STARPU_MAIN_RAM);
            starpu_data_unregister(handle);
        }
    }
    Aliases(const Aliases&) = delete;
    Aliases& operator=(const Aliases&) = delete;

private:
    std::vector<Chunks> alias(const std::vector<Chunks>& columns, starpu_data_access_mode mode) {
        const auto twins = [&](const runtime::Handle& handle) {
            std::vector<starpu_data_handle_t> made;
            if (handle) {
                starpu_vector_data_register(&made.emplace_back(), static_cast<int>(node_),
                                            reinterpret_cast<std::uintptr_t>(
                                                starpu_data_handle_to_pointer(handle.get(), node_)),
                                            starpu_vector_get_nx(handle.get()),
                                            starpu_vector_get_elemsize(handle.get()));
                starpu_data_set_sequential_consistency_flag(made.back(), 1);
                all_.emplace_back(made.back(), mode);
            }
            return made;
        };
        std::vector<Chunks> made;
        for (const Chunks& column : columns) {
            const Slice& chunk = column.all().front();
            made.emplace_back(HandleColumn{twins(chunk.values), twins(chunk.valid)}, chunk.type,
                              "a column");
        }
        return made;
    }

    unsigned node_;
    std::vector<std::pair<starpu_data_handle_t, starpu_data_access_mode>> all_;

public:
    const TimedHandles work;
};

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
    for (std::size_t measure = 0; measure < work.measures.size(); ++measure) {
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
        for (std::size_t measure = 0; measure < work.measures.size(); ++measure) {
            Task task = timed_task(work, measure);
            const runtime::Handle mishaps = runtime::temporary_vector(1, sizeof(codelets::Mishaps));
            task.arguments.mishaps = task.add(mishaps, STARPU_W);
            scratch.attach(task);
            submission->submit(task);
            submission->watch(mishaps, task.arguments.ranges, work.measures[measure].name());
        }
    } catch (const std::exception& error) {
        submission->fail(error.what());
    }
    return submission;
}

void with_host_copies(const TimedHandles& work, unsigned node,
                      const std::function<void(const TimedHandles&)>& action) {
    const Aliases aliases(work, node);
    action(aliases.work);
}

} // namespace windrow::engine
