#include "src/exec/column/row_store.hpp"
#include "src/exec/handles/on_handles.hpp"
#include "src/exec/passthrough.hpp"
#include "src/exec/resident/table_job.hpp"
#include "src/exec/stages/keys.hpp"
#include "src/lab/sweep/checksum.hpp"
#include "src/lab/sweep/runner.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::lab::sweep {
namespace {

// A vector handle counts its elements in 32 bits.
constexpr std::int64_t most_chunk_rows = std::int64_t{1} << 31;

// The columns of a batch as handles, in chunks. Each GPU gets an equal, consecutive share of them.
class ResidentBatch {
public:
    ResidentBatch(const Batch& batch, std::int64_t chunk_rows) {
        const std::vector<unsigned> nodes = runtime::gpu_nodes();
        const std::int64_t chunks = ops::divide_up(batch.rows, chunk_rows);
        for (const Array& array : batch.columns) {
            engine::HandleColumn& column = columns_.emplace_back();
            for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
                const Span rows{chunk * chunk_rows, std::min((chunk + 1) * chunk_rows, batch.rows)};
                const engine::Slice slice = engine::register_slice(array.from(rows.lo), rows);
                const unsigned node = nodes.at(chunk * std::ssize(nodes) / chunks);
                column.values.push_back(homes_.emplace_back(slice.values, node).first.get());
                if (slice.valid) {
                    column.valid.push_back(homes_.emplace_back(slice.valid, node).first.get());
                }
            }
        }
    }

    const engine::HandleColumn& column(std::size_t index) const { return columns_.at(index); }

    std::vector<engine::Chunks> chunks_like(const Batch& batch) const {
        std::vector<engine::Chunks> all;
        for (const Array& array : batch.columns) {
            all.emplace_back(column(all.size()), array.type, "a resident column");
        }
        return all;
    }

    // A mode that writes makes the copy on the chunk's GPU the only valid one.
    void claim_for_gpus(starpu_data_access_mode mode) const {
        for (const auto& [handle, node] : homes_) {
            runtime::bring_to(node, handle, mode);
        }
    }

    // Brings back what a core has written.
    void fetch_to_gpus() const {
        for (const auto& [handle, node] : homes_) {
            if (!runtime::valid_on_gpu(handle.get())) {
                runtime::bring_to(node, handle);
            }
        }
    }

    void fetch_to_host() const {
        for (const auto& [handle, node] : homes_) {
            runtime::bring_to(STARPU_MAIN_RAM, handle);
        }
    }

private:
    std::vector<std::pair<runtime::Handle, unsigned>> homes_;
    std::vector<engine::HandleColumn> columns_;
};

// StarPU aborts when a GPU cannot hold what it is told to.
void check_gpu_memory(std::int64_t bytes) {
    const std::vector<unsigned> nodes = runtime::gpu_nodes();
    for (const unsigned node : nodes) {
        const std::int64_t room = starpu_memory_get_total(node);
        if (const std::int64_t share = bytes / std::ssize(nodes); room > 0 && share > room) {
            throw Failure(Cause::system,
                          "resident rows and results need {} MiB on a GPU that has {} MiB",
                          share >> 20, room >> 20);
        }
    }
}

std::int64_t chunk_rows_for(std::int64_t rows, std::int64_t asked) {
    const std::int64_t blocks =
        ops::divide_up(rows, std::ssize(runtime::gpu_nodes()) * ops::block_rows);
    return asked > 0 ? engine::whole_blocks(asked)
                     : std::min(blocks * ops::block_rows, most_chunk_rows);
}

class ResidentRunner : public Runner {
public:
    void prepare() override {
        inputs_.claim_for_gpus(STARPU_RW);
        results_.claim_for_gpus(STARPU_W);
    }

    std::int64_t run(const engine::Placement& placement) override {
        submit(placement)->wait_for_success();
        results_.fetch_to_gpus();
        return chunk_rows_;
    }

    std::uint64_t checksum(const engine::Placement& /*placement*/) override {
        results_.fetch_to_host();
        const runtime::Pause idle;
        return checksum_of(checked_);
    }

protected:
    // The checksum leaves out the first `labels` results.
    ResidentRunner(const Batch& inputs, const Batch& results, std::ptrdiff_t labels,
                   std::int64_t chunk_rows, std::int64_t result_chunk_rows)
        : checked_{results.rows, {results.columns.begin() + labels, results.columns.end()}},
          chunk_rows_(chunk_rows), inputs_(inputs, chunk_rows),
          results_(results, result_chunk_rows) {}

    virtual std::shared_ptr<engine::Submission> submit(const engine::Placement& placement) = 0;

    Batch checked_;
    std::int64_t chunk_rows_;
    ResidentBatch inputs_;
    ResidentBatch results_;
};

class ResidentColumns final : public ResidentRunner {
public:
    ResidentColumns(const Workload& workload, const Batch& results, std::int64_t chunk_rows)
        : ResidentRunner(workload.batches.front(), results, 0, chunk_rows,
                         engine::Partitioning{chunk_rows}
                             .task_at(workload.plan->query.window.ranges(workload.rows()), 0)
                             .size()) {
        std::size_t result = 0;
        for (const std::vector<engine::Measure>& measures : workload.plan->measures) {
            const engine::Measure& measure = measures.front();
            engine::HandleWork& work = work_.emplace_back(engine::HandleWork{measure, {}, {}});
            for (const std::size_t c : measure.inputs()) {
                work.inputs.push_back({workload.plan->columns[c].name,
                                       workload.plan->columns[c].type, inputs_.column(c)});
            }
            while (work.results.size() < measure.results().size()) {
                work.results.push_back(results_.column(result++));
            }
        }
    }

private:
    std::shared_ptr<engine::Submission> submit(const engine::Placement& placement) override {
        return engine::submit_on_handles(work_, placement, chunk_rows_);
    }

    std::vector<engine::HandleWork> work_;
};

class ResidentTable final : public ResidentRunner {
public:
    ResidentTable(engine::SharedPlan plan, const Batch& inputs, const Batch& results,
                  std::int64_t chunk_rows)
        : ResidentRunner(inputs, results, std::ssize(results.columns) - std::ssize(plan->results),
                         chunk_rows, chunk_rows),
          plan_(std::move(plan)), from_(inputs_.chunks_like(inputs)),
          to_(results_.chunks_like(results)) {}

private:
    std::shared_ptr<engine::Submission> submit(const engine::Placement& placement) override {
        engine::StreamOptions options;
        options.placement = placement;
        return engine::submit_table_job(plan_, from_, to_, options,
                                        std::make_shared<std::int64_t>());
    }

    engine::SharedPlan plan_;
    std::vector<engine::Chunks> from_;
    std::vector<engine::Chunks> to_;
};

// All rows in one batch. A handle holds no text, so such keys are numbered.
Batch in_one_batch(const Workload& workload) {
    Batch all{workload.rows(), {}};
    for (std::size_t c = 0; c < workload.batches.front().columns.size(); ++c) {
        engine::Keys keys(1, false);
        ArrayBuilder builder;
        builder.expect(all.rows);
        for (const Batch& batch : workload.batches) {
            Array column = batch.columns[c];
            if (column.strings) {
                column = Array::allocate(Type::u32, batch.rows);
                keys.identify(&batch.columns[c], std::span(column.as<std::uint32_t>(), batch.rows));
            }
            builder.append(column, batch.rows);
        }
        all.columns.push_back(builder.array());
    }
    return all;
}

// Only a run can tell how many there are.
Batch room_for_results(const engine::SharedPlan& plan, const Batch& inputs,
                       const Workload& workload) {
    engine::StreamOptions options;
    options.lateness = workload.lateness();
    options.memory = workload.memory;
    Batch results;
    const auto stream = engine::make_stream(plan, options, [&](const engine::Results& some) {
        results.rows = std::max(results.rows, some.outputs.hi);
    });
    stream->push(inputs, true, true);
    stream->finish();
    for (std::size_t label = 0; label < plan->query.label_count(); ++label) {
        const bool is_key = !plan->rolls() && label < plan->query.keys;
        results.columns.push_back(Array::allocate(
            !is_key               ? Type::i64
            : !plan->keys.empty() ? plan->keys[label].type
                                  : ops::widened(inputs.columns[plan->key_column(label)].type),
            results.rows));
    }
    for (const engine::ResultKind& kind : plan->results) {
        results.columns.push_back(kind.allocate(results.rows, false));
    }
    return results;
}

} // namespace

std::unique_ptr<Runner> resident_runner(const Workload& workload, const Batch& results,
                                        std::int64_t partition_rows) {
    const std::int64_t chunk_rows = chunk_rows_for(workload.rows(), partition_rows);
    if (workload.plan->is_plain()) {
        check_gpu_memory(workload.bytes() + bytes_in(results));
        return std::make_unique<ResidentColumns>(workload, results, chunk_rows);
    }
    const bool has_sections = !workload.plan->sections.empty();
    if (has_sections &&
        std::ranges::any_of(workload.batches.front().columns,
                            [](const Array& column) { return column.strings != nullptr; })) {
        throw Failure(Cause::usage, "with definitions or a filter, resident rows can have no text");
    }
    const Batch inputs = in_one_batch(workload);
    engine::SharedPlan plan = has_sections ? workload.plan : bound_to(*workload.plan, inputs);
    const Batch room = room_for_results(plan, inputs, workload);
    check_gpu_memory(bytes_in(inputs) + bytes_in(room));
    return std::make_unique<ResidentTable>(std::move(plan), inputs, room, chunk_rows);
}

} // namespace windrow::lab::sweep
