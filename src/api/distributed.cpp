#include "src/api/distributed.hpp"

#include <set>

#include "src/exec/handles/on_handles.hpp"
#include "src/runtime/host_mpi.hpp"

namespace windrow::api {
namespace {

namespace host_mpi = runtime::host_mpi;

std::vector<starpu_data_handle_t> handles_in(const std::vector<engine::HandleColumn>& columns) {
    std::vector<starpu_data_handle_t> all;
    for (const auto& [values, valid] : columns) {
        all.insert(all.end(), values.begin(), values.end());
        all.insert(all.end(), valid.begin(), valid.end());
    }
    std::erase(all, nullptr);
    return all;
}

// Some consecutive results, of which one rank owns every column.
struct OwnedOutputs {
    Span outputs;
    int rank;

    bool operator==(const OwnedOutputs& other) const {
        return outputs.hi == other.outputs.hi && rank == other.rank;
    }
};

// None unless all columns are owned alike.
std::vector<OwnedOutputs> outputs_by_owner(const std::vector<engine::CheckedWork>& work) {
    const auto owners_of = [](const engine::Chunks& column, runtime::Handle engine::Slice::*part) {
        std::vector<OwnedOutputs> all;
        for (const engine::Slice& chunk : column.all()) {
            const runtime::Handle& handle = chunk.*part ? chunk.*part : chunk.values;
            const int rank = host_mpi::owner_of(handle.get()).value_or(0);
            if (all.empty() || all.back().rank != rank) {
                all.push_back({chunk.span, rank});
            }
            all.back().outputs.hi = chunk.span.hi;
        }
        return all;
    };
    auto first = owners_of(work.front().results.front(), &engine::Slice::values);
    for (const engine::CheckedWork& measure : work) {
        for (const engine::Chunks& result : measure.results) {
            if (result.series() > 0 || owners_of(result, &engine::Slice::values) != first ||
                owners_of(result, &engine::Slice::valid) != first) {
                return {};
            }
        }
    }
    return first;
}

// Each rank gets the chunks that its results' windows touch.
std::vector<Span> copy_for_owners(const engine::Window& window,
                                  const std::vector<engine::CheckedWork>& work,
                                  const std::vector<OwnedOutputs>& owned) {
    const ops::RowRanges ranges = window.ranges(work.front().rows());
    std::vector<Span> own;
    std::set<std::pair<int, starpu_data_handle_t>> copied;
    for (const auto& [outputs, rank] : owned) {
        const Span rows = engine::with_own_rows(ranges, outputs, ranges.hull(outputs));
        for (const engine::CheckedWork& measure : work) {
            for (const engine::Chunks& input : measure.inputs) {
                for (Span chunks = input.overlapping(rows); !chunks.empty(); ++chunks.lo) {
                    const engine::Slice& chunk = input.all()[chunks.lo];
                    for (starpu_data_handle_t handle : {chunk.values.get(), chunk.valid.get()}) {
                        if (handle != nullptr && copied.emplace(rank, handle).second) {
                            host_mpi::copy_to(rank, handle);
                        }
                    }
                }
            }
        }
        own.insert(own.end(), rank == host_mpi::own_rank() ? 1 : 0, outputs);
    }
    return own;
}

} // namespace

// A rank keeps no memory for what it does not own, and ordinary jobs are spared the question.
bool is_distributed(const std::vector<engine::HandleColumn>& columns) {
    return host_mpi::is_running() &&
           std::ranges::any_of(handles_in(columns), [](starpu_data_handle_t handle) {
               const auto owner = starpu_data_get_home_node(handle) < 0 ? host_mpi::owner_of(handle)
                                                                        : std::nullopt;
               return owner && *owner != host_mpi::own_rank();
           });
}

std::shared_ptr<engine::Submission>
submit_distributed(const windrow_plan& plan, const std::vector<engine::HandleColumn>& inputs,
                   const std::vector<engine::HandleColumn>& results, const Options& options,
                   const std::shared_ptr<std::int64_t>& result_rows,
                   engine::Submission::Callback when_done) {
    std::vector<engine::HandleWork> work;
    std::vector<engine::CheckedWork> checked;
    if (plan.has_stages()) {
        checked_table(plan, inputs, results);
    } else {
        checked = check(work = work_of(plan, inputs, results), engine::Accept::matrices_too);
        check_results(work, checked);
        *result_rows = checked.front().results.front().rows();
    }
    const std::vector<starpu_data_handle_t> read = handles_in(inputs);
    const std::vector<starpu_data_handle_t> written = handles_in(results);
    if (written.empty() ||
        !std::ranges::all_of(written,
                             [](auto* own) { return host_mpi::owner_of(own).has_value(); }) ||
        (options.given.outcome != nullptr && host_mpi::owner_of(options.given.outcome))) {
        throw Failure(
            Cause::handle,
            "with distributed handles, each result needs an owner, and an outcome must have none");
    }

    const int runner = host_mpi::owner_of(written.front()).value_or(0);
    const auto is_runners = [&](auto* handle) {
        return host_mpi::owner_of(handle).value_or(runner) == runner;
    };
    // Then that rank takes it for an ordinary job.
    const bool is_local =
        std::ranges::all_of(read, is_runners) && std::ranges::all_of(written, is_runners);
    // After a fault, all results are withdrawn together.
    const bool divisible = !work.empty() && std::ranges::none_of(work, [](const auto& one) {
        return one.measure.can_fault();
    });
    const std::vector<OwnedOutputs> owned =
        divisible && !is_local ? outputs_by_owner(checked) : std::vector<OwnedOutputs>();

    std::shared_ptr<engine::Submission> submission;
    if (!owned.empty()) {
        const std::vector<Span> own = copy_for_owners(plan.bound->query.window, checked, owned);
        submission = engine::submit_on_handles(work, options.placement(), options.partition_rows,
                                               std::move(when_done), nullptr, own);
    } else {
        std::set<starpu_data_handle_t> copied;
        for (starpu_data_handle_t handle : read) {
            if (copied.insert(handle).second) {
                host_mpi::copy_to(runner, handle);
            }
        }
        if (runner == host_mpi::own_rank()) {
            submission =
                submit_columns(plan, inputs, results, options, result_rows, std::move(when_done));
        } else {
            (submission = engine::Submission::make(options.placement()))
                ->seal(std::move(when_done));
        }
        std::ranges::for_each(written, std::bind_front(host_mpi::return_from, runner));
    }
    if (!is_local) {
        std::ranges::for_each(read, host_mpi::drop_copies);
        std::ranges::for_each(written, host_mpi::drop_copies);
    }
    return submission;
}

} // namespace windrow::api
