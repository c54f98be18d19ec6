#include "src/api/tables.hpp"

#include "codelets/missing.hpp"
#include "src/engine/resident_times.hpp"

namespace windrow::api {
namespace {

std::int64_t rows_of(const HostColumn& column) {
    return column.empty() ? 0 : column.back().first.hi;
}

// The rest of the chunk that has `row`.
std::pair<std::int64_t, Array> chunk_from(const HostColumn& column, std::int64_t row) {
    const auto& [rows, array] = *std::partition_point(
        column.begin(), column.end(), [&](const auto& chunk) { return chunk.first.hi <= row; });
    return {rows.hi - row, array.from(row - rows.lo)};
}

void write(const Array& from, Span outputs, const HostColumn& to) {
    for (std::int64_t row = outputs.lo; row < outputs.hi;) {
        const auto [room, array] = chunk_from(to, row);
        const std::int64_t count = std::min(room, outputs.hi - row);
        copy_rows(from, row - outputs.lo, count, array, 0);
        row += count;
    }
}

void make_missing_from(std::int64_t first, const std::vector<HostColumn>& results) {
    for (const HostColumn& column : results) {
        for (std::int64_t row = first; row < rows_of(column);) {
            const auto [count, array] = chunk_from(column, row);
            ops::make_missing({array.as<std::uint64_t>(), array.validity(), count, array.type});
            row += count;
        }
    }
}

// Only while the handles are acquired.
std::vector<HostColumn> on_host(const std::vector<engine::Chunks>& columns) {
    const auto pointer = [](const runtime::Handle& handle) {
        return handle ? starpu_data_handle_to_pointer(handle.get(), STARPU_MAIN_RAM) : nullptr;
    };
    std::vector<HostColumn> all;
    for (const engine::Chunks& column : columns) {
        HostColumn& chunks = all.emplace_back();
        for (const engine::Slice& chunk : column.all()) {
            chunks.emplace_back(chunk.span,
                                borrowed(chunk.type, pointer(chunk.values), pointer(chunk.valid)));
        }
    }
    return all;
}

std::vector<engine::Chunks> checked(const std::vector<engine::HandleColumn>& columns,
                                    const std::vector<windrow_field>& fields, const char* role) {
    std::vector<engine::Chunks> all;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        all.emplace_back(columns[i], type_of(fields[i]),
                         fmt::format("the {} '{}'", role, fields[i].name));
        if (all.back().rows() != all.front().rows()) {
            throw Failure(Cause::handle, "the {} '{}' has {} rows, but '{}' has {}", role,
                          fields[i].name, all.back().rows(), fields[0].name, all.front().rows());
        }
    }
    return all;
}

} // namespace

void compute_table(const windrow_plan& plan, const std::vector<HostColumn>& inputs,
                   const std::vector<HostColumn>& results, engine::StreamOptions setup,
                   std::int64_t& result_rows) {
    if (plan.query.timing) {
        engine::Disorder disorder;
        for (const auto& [rows, times] : inputs.back()) {
            disorder.see(times, rows.size());
        }
        setup.lateness = disorder.ticks();
    }
    const std::int64_t room = rows_of(results.front());
    const auto stream = plan.stream(setup, [&](Span outputs, const std::vector<Array>& arrays) {
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            write(arrays[i], outputs.overlap({0, room}), results[i]);
        }
        result_rows = outputs.hi;
    });
    for (std::int64_t row = 0; row < rows_of(inputs.front());) {
        Batch batch{ops::endless, {}};
        for (const HostColumn& column : inputs) {
            const auto [rows, array] = chunk_from(column, row);
            batch.rows = std::min(batch.rows, rows);
            batch.columns.push_back(array);
        }
        stream->push(batch, true, false);
        row += batch.rows;
    }
    stream->finish();
    if (result_rows > room) {
        throw no_room(result_rows, room);
    }
}

std::shared_ptr<engine::Submission> submit_table(const windrow_plan& plan,
                                                 const std::vector<engine::HandleColumn>& inputs,
                                                 const std::vector<engine::HandleColumn>& results,
                                                 const Options& options,
                                                 const std::shared_ptr<std::int64_t>& result_rows,
                                                 engine::Submission::Callback when_done) {
    const std::vector<engine::Chunks> from = checked(inputs, plan.inputs, "input");
    const std::vector<engine::Chunks> to = checked(results, plan.results, "result");
    engine::check_distinct(inputs, results);
    engine::StreamOptions setup = options.stream();
    // The other thread has no current context.
    if (const unsigned current = starpu_sched_ctx_get_context();
        !setup.placement.context && current < STARPU_NMAX_SCHED_CTXS) {
        setup.placement.context = current;
    }

    std::vector<engine::Chunks> ordered;
    for (const std::size_t input : plan.order) {
        ordered.push_back(from[input]);
    }
    const engine::TimedHandles handles{plan.query, plan.measures, ordered, to};
    const auto gpu = engine::GpuClaim::make(handles, setup.placement);
    engine::Task uses;
    for (const auto* const columns : {&from, &to}) {
        for (const engine::Chunks& column : *columns) {
            for (const engine::Slice& chunk : column.all()) {
                uses.add(chunk.values, columns == &from ? STARPU_R : STARPU_W);
                uses.add(chunk.valid, columns == &from ? STARPU_R : STARPU_W);
            }
        }
    }
    *result_rows = gpu ? ordered.front().rows() : 0;
    engine::Submission::ThreadWork job;
    job.work = [=] {
        const engine::TimedHandles work{plan.query, plan.measures, ordered, to};
        const auto compute = [&](const engine::TimedHandles& acquired) {
            // The host's next task gets the whole handles, whatever has become of the job.
            const std::vector<HostColumn> columns = on_host(acquired.results);
            try {
                compute_table(plan, on_host(acquired.inputs), columns, setup, *result_rows = 0);
            } catch (...) {
                make_missing_from(*result_rows, columns);
                throw;
            }
            make_missing_from(*result_rows, columns);
        };
        gpu ? engine::with_host_copies(work, gpu->node(), compute) : compute(work);
    };
    engine::Placement waiting = setup.placement;
    waiting.stay_on_gpu = gpu != nullptr;
    auto submission = engine::Submission::make(waiting);
    if (gpu) {
        job.node = gpu->node();
        job.before_release = [gpu] { gpu->release(); };
        job.shortcut = engine::roll_on_gpu(handles, setup.placement);
    }
    submission->run_in_thread(std::move(uses.buffers), std::move(job));
    submission->seal(std::move(when_done));
    return submission;
}

} // namespace windrow::api
