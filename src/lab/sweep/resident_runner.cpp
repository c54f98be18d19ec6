#include "src/exec/column/row_store.hpp"
#include "src/exec/handles/on_handles.hpp"
#include "src/exec/passthrough.hpp"
#include "src/lab/sweep/checksum.hpp"
#include "src/lab/sweep/runner.hpp"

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

class ResidentRunner final : public Runner {
public:
    ResidentRunner(const Workload& workload, const Batch& results, std::int64_t chunk_rows)
        : host_results_(results), chunk_rows_(chunk_rows),
          inputs_(workload.batches.front(), chunk_rows),
          results_(results, engine::Partitioning{chunk_rows}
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

    void prepare() override {
        inputs_.claim_for_gpus(STARPU_RW);
        results_.claim_for_gpus(STARPU_W);
    }

    std::int64_t run(const engine::Placement& placement) override {
        engine::submit_on_handles(work_, placement, chunk_rows_)->wait_for_success();
        results_.fetch_to_gpus();
        return chunk_rows_;
    }

    std::uint64_t checksum(const engine::Placement& /*placement*/) override {
        results_.fetch_to_host();
        const runtime::Pause idle;
        return checksum_of(host_results_);
    }

private:
    const Batch& host_results_;
    std::int64_t chunk_rows_;
    ResidentBatch inputs_;
    ResidentBatch results_;
    std::vector<engine::HandleWork> work_;
};

} // namespace

std::unique_ptr<Runner> resident_runner(const Workload& workload, const Batch& results,
                                        std::int64_t partition_rows) {
    check_gpu_memory(workload.bytes() + engine::bytes_in(results));
    return std::make_unique<ResidentRunner>(workload, results,
                                            chunk_rows_for(workload.rows(), partition_rows));
}

} // namespace windrow::lab::sweep
