#include "src/api/tables.hpp"

#include "codelets/missing.hpp"
#include "src/exec/resident/resident_times.hpp"
#include "src/exec/whole_table.hpp"

namespace windrow::api {
namespace {

// Consecutive arrays that make up one column.
using HostColumn = std::vector<std::pair<Span, Array>>;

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

void make_missing_from(std::int64_t row, const HostColumn& column) {
    while (row < rows_of(column)) {
        const auto [count, array] = chunk_from(column, row);
        ops::make_missing({array.as<std::uint64_t>(), array.validity(), count, array.type});
        row += count;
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

std::vector<Batch> batches_of(const std::vector<HostColumn>& inputs) {
    std::vector<Batch> batches;
    for (std::int64_t row = 0; row < rows_of(inputs.front()); row += batches.back().rows) {
        Batch& batch = batches.emplace_back(Batch{ops::endless, {}});
        for (const HostColumn& column : inputs) {
            const auto [rows, array] = chunk_from(column, row);
            batch.rows = std::min(batch.rows, rows);
            batch.columns.push_back(array);
        }
    }
    return batches;
}

engine::Stream::Sink sink_into(const windrow_plan& plan, std::vector<HostColumn> results) {
    return plan.to([results = std::move(results)](Span outputs, const std::vector<Array>& arrays) {
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            write(arrays[i], outputs.overlap({0, rows_of(results[i])}), results[i]);
        }
    });
}

engine::Buffers uses_of(const std::vector<engine::Chunks>& columns, starpu_data_access_mode mode) {
    engine::Task uses;
    for (const engine::Chunks& column : columns) {
        for (const engine::Slice& chunk : column.all()) {
            uses.add(chunk.values, mode);
            uses.add(chunk.valid, mode);
        }
    }
    // A column may have two roles, and must not wait for itself behind another task's write.
    std::ranges::sort(uses.buffers);
    uses.buffers.erase(std::unique(uses.buffers.begin(), uses.buffers.end()), uses.buffers.end());
    return uses.buffers;
}

// A table on another program's handles. Its callbacks keep it alive.
struct TableJob : std::enable_shared_from_this<TableJob> {
    TableJob(windrow_plan plan, engine::StreamOptions setup,
             std::shared_ptr<std::int64_t> result_rows)
        : plan(std::move(plan)), setup(std::move(setup)), result_rows(std::move(result_rows)) {}

    windrow_plan plan;
    engine::StreamOptions setup;
    std::shared_ptr<std::int64_t> result_rows;

    // Acquires the columns on the host, in their turn, and releases them once the results are
    // there.
    void run(const std::vector<engine::Chunks>& inputs, const std::vector<engine::Chunks>& results,
             engine::Submission& submission) {
        engine::Buffers uses = uses_of(inputs, STARPU_R);
        std::ranges::copy(uses_of(results, STARPU_W), std::back_inserter(uses));
        submission.nest(
            [&](engine::Submission& held) {
                held.nest(
                    [&](engine::Submission& acquiring) {
                        acquiring.acquire(uses, STARPU_MAIN_RAM);
                    },
                    [self = shared_from_this(), inputs, results, &held](bool /*acquired*/) {
                        self->compute(on_host(inputs), on_host(results), held);
                    });
            },
            [uses](bool /*succeeded*/) { engine::Submission::release(uses, STARPU_MAIN_RAM); });
    }

    // The host's next task gets the whole handles, whatever has become of the job.
    void compute(const std::vector<HostColumn>& inputs, const std::vector<HostColumn>& results,
                 engine::Submission& submission) {
        const auto fill = [&](engine::Submission& own) {
            engine::submit_whole_table(plan.bound, batches_of(inputs), setup,
                                       sink_into(plan, results), &(*result_rows = 0), own);
        };
        submission.nest(fill, [self = shared_from_this(), results, &submission](bool succeeded) {
            const std::int64_t rows = *self->result_rows;
            const std::int64_t room = rows_of(results.front());
            for (std::size_t i = 0; rows < room && i < results.size(); ++i) {
                submission.run(runtime::JobKind::place, room - rows,
                               [rows, column = results[i]] { make_missing_from(rows, column); });
            }
            if (succeeded && rows > room) {
                throw no_room(rows, room);
            }
        });
    }

    // Rows that a GPU has found out of order go to the host after all, under other handles: the
    // program's own stay acquired, so that none of its tasks runs in between.
    void run_on_gpu(const engine::TimedHandles& work, const std::shared_ptr<engine::GpuClaim>& gpu,
                    engine::Submission& submission) {
        *result_rows = work.inputs.front().rows();
        const std::shared_ptr<engine::Submission> attempt =
            engine::roll_on_gpu(work, setup.placement);
        engine::Buffers uses = uses_of(work.inputs, STARPU_R);
        std::ranges::copy(uses_of(work.results, attempt->failure() ? STARPU_W : STARPU_RW),
                          std::back_inserter(uses));
        const auto wait = [&](engine::Submission& waiting) {
            waiting.acquire(uses, gpu->node());
            attempt->seal([done = waiting.hold()](const engine::Submission& /*ended*/) { done(); });
        };
        submission.nest(
            [&](engine::Submission& held) {
                held.nest(wait,
                          [self = shared_from_this(), inputs = work.inputs, results = work.results,
                           gpu, attempt = attempt.get(), &held](bool /*acquired*/) {
                              if (attempt->failure()) {
                                  self->run_on_aliases(inputs, results, gpu->node(), held);
                              }
                          });
            },
            [uses, gpu, attempt](bool /*succeeded*/) {
                gpu->release();
                engine::Submission::release(uses, gpu->node());
            });
    }

    void run_on_aliases(const std::vector<engine::Chunks>& inputs,
                        const std::vector<engine::Chunks>& results, unsigned node,
                        engine::Submission& submission) {
        const std::vector<engine::Chunks> written = engine::aliases_of(results, node);
        run(engine::aliases_of(inputs, node), written, submission);
        const engine::Buffers uses = uses_of(written, STARPU_R);
        submission.nest(
            [&](engine::Submission& returning) { returning.acquire(uses, node); },
            [uses, node](bool /*acquired*/) { engine::Submission::release(uses, node); });
    }
};

} // namespace

void compute_table(const windrow_plan& plan, const Batch& inputs, const Batch& results,
                   const engine::StreamOptions& setup, std::int64_t& result_rows) {
    std::vector<HostColumn> columns;
    for (const Array& array : results.columns) {
        columns.push_back({{{0, results.rows}, array}});
    }
    const engine::Stream::Sink sink = sink_into(plan, std::move(columns));
    if (plan.bound->query.runs_in_rounds()) {
        const auto submission = engine::Submission::make(setup.placement);
        submission->fill_and_seal([&] {
            engine::submit_whole_table(plan.bound, {inputs}, setup, sink, &result_rows,
                                       *submission);
        });
        submission->wait_for_success();
    } else {
        const auto stream =
            engine::make_stream(plan.bound, setup, [&](const engine::Results& done) {
                sink(done);
                result_rows = done.outputs.hi;
            });
        stream->push(inputs, true, true);
        stream->finish();
    }
    if (result_rows > results.rows) {
        throw no_room(result_rows, results.rows);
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
    const auto job = std::make_shared<TableJob>(plan, options.stream(), result_rows);
    engine::Placement& placement = job->setup.placement;
    placement = placement.in_this_context();

    engine::TimedHandles work{*plan.bound, {}, to};
    for (const std::size_t input : plan.order) {
        work.inputs.push_back(from[input]);
    }
    const auto gpu = engine::GpuClaim::make(work, placement);
    engine::Placement waiting = placement;
    waiting.stay_on_gpu = gpu != nullptr;
    auto submission = engine::Submission::make(waiting);
    submission->show_to_starpu();
    gpu ? job->run_on_gpu(work, gpu, *submission) : job->run(work.inputs, to, *submission);
    submission->seal(std::move(when_done));
    return submission;
}

} // namespace windrow::api
