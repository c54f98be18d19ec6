#include "src/exec/resident/table_job.hpp"

#include "src/exec/resident/gpu_claim.hpp"
#include "src/exec/resident/host_column.hpp"
#include "src/exec/resident/resident_table.hpp"
#include "src/exec/whole_table.hpp"

namespace windrow::engine {
namespace {

// Null if the table does not fit. Then it may also keep the rounds off the GPU.
std::unique_ptr<GpuClaim> claim_gpu(const TableHandles& table, Placement& placement) {
    const std::vector<unsigned> nodes = runtime::gpu_nodes();
    const auto holder = std::ranges::find_if(nodes, [&](unsigned node) {
        return runtime::valid_on(table.inputs.back().front().values.get(), node);
    });
    auto claim = std::make_unique<GpuClaim>(holder != nodes.end() ? *holder : nodes.front(),
                                            table.resident_bytes());
    if (claim->is_crowded() && placement.device != runtime::Device::cuda &&
        placement.has_worker(STARPU_CPU_WORKER)) {
        placement.device = runtime::Device::cpu;
    }
    return claim->fits() ? std::move(claim) : nullptr;
}

// A column may have two roles, and must not wait for itself behind another task's write.
void add_uses(Buffers& uses, const std::vector<ChunkedColumn>& columns,
              starpu_data_access_mode mode) {
    for (const ChunkedColumn& column : columns) {
        for (const Slice& chunk : column) {
            uses.emplace_back(chunk.values, mode);
            uses.insert(uses.end(), chunk.valid ? 1 : 0, {chunk.valid, mode});
        }
    }
    std::ranges::sort(uses);
    uses.erase(std::unique(uses.begin(), uses.end()), uses.end());
}

// For handles that are acquired on `node`: others for the same memory, which tasks can use.
std::vector<ChunkedColumn> aliases_of(std::vector<ChunkedColumn> columns, unsigned node) {
    for (ChunkedColumn& column : columns) {
        for (Slice& chunk : column) {
            chunk.values = runtime::alias_on(node, chunk.values);
            chunk.valid = chunk.valid ? runtime::alias_on(node, chunk.valid) : nullptr;
        }
    }
    return columns;
}

// Calls `work` once `uses` are acquired on `node`, and releases them when its tasks are done.
void while_acquired(const Buffers& uses, unsigned node, Submission& submission,
                    const std::function<void(Submission&)>& work) {
    submission.nest(
        [&](Submission& held) {
            held.nest([&](Submission& acquiring) { acquiring.acquire(uses, node); },
                      [work, &held](bool /*acquired*/) { work(held); });
        },
        [uses, node](bool /*succeeded*/) { Submission::release(uses, node); });
}

void while_acquired(const TableHandles& table, unsigned node, Submission& submission,
                    const std::function<void(Submission&)>& work) {
    Buffers uses;
    add_uses(uses, table.inputs, STARPU_R);
    add_uses(uses, table.results, STARPU_W);
    while_acquired(uses, node, submission, work);
}

// Its callbacks each have a copy.
struct TableJob {
    StreamOptions options;
    std::shared_ptr<std::int64_t> result_rows;

    void run_on_host(const TableHandles& table, Submission& submission) const {
        while_acquired(table, STARPU_MAIN_RAM, submission, [*this, table](Submission& held) {
            compute(table.plan, on_host(table.inputs), on_host(table.results), held);
        });
    }

    static Tables tables_of(const Plan& plan, const std::vector<HostColumn>& inputs) {
        const auto other = inputs.end() - static_cast<std::int64_t>(plan.at_rowwise.given);
        return {batches_of({inputs.begin(), other}),
                plan.query.at ? batches_of({other, inputs.end()}) : std::vector<Batch>()};
    }

    // The host's next task gets the whole handles, whatever has become of the job.
    void compute(const SharedPlan& plan, const std::vector<HostColumn>& inputs,
                 const std::vector<HostColumn>& results, Submission& submission) const {
        const auto fill = [&](Submission& own) {
            submit_whole_table(plan, tables_of(*plan, inputs), options, sink_into(results),
                               &(*result_rows = 0), own);
        };
        submission.nest(fill, [*this, results, &submission](bool succeeded) {
            const std::int64_t rows = *result_rows;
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

    // The program's own handles stay acquired, so that none of its tasks runs in between.
    void run_on_gpu(const TableHandles& table, unsigned node, Submission& submission) const {
        while_acquired(table, node, submission, [*this, table, node](Submission& held) {
            const TableHandles own{table.plan, aliases_of(table.inputs, node),
                                   aliases_of(table.results, node)};
            submit_resident_table(own, held, [*this, own, node, &held](auto rows) {
                rows ? void(*result_rows = *rows) : run_on_host(own, held);
                Buffers written;
                add_uses(written, own.results, STARPU_R);
                while_acquired(written, node, held, [](Submission& /*they are home*/) {});
            });
        });
    }
};

} // namespace

std::shared_ptr<Submission>
submit_table_job(const SharedPlan& plan, const std::vector<Chunks>& inputs,
                 const std::vector<Chunks>& results, StreamOptions options,
                 std::shared_ptr<std::int64_t> result_rows, Submission::Callback when_done) {
    options.placement = options.placement.in_this_context();
    TableHandles table{plan, {}, {}};
    std::ranges::transform(inputs, std::back_inserter(table.inputs), &Chunks::all);
    std::ranges::transform(results, std::back_inserter(table.results), &Chunks::all);
    const bool resides = options.placement.allows_cuda() && table.can_reside() &&
                         (options.placement.device == runtime::Device::cuda ||
                          !std::ranges::all_of(inputs, &Chunks::settled_on_host));
    const auto gpu = std::make_shared<std::unique_ptr<GpuClaim>>(
        resides ? claim_gpu(table, options.placement) : nullptr);
    Placement placement = options.placement;
    placement.stay_on_gpu = *gpu != nullptr;
    const TableJob job{std::move(options), std::move(result_rows)};
    auto submission = Submission::make(placement);
    submission->show_to_starpu();
    submission->nest(
        [&](Submission& own) {
            *gpu ? job.run_on_gpu(table, (*gpu)->node(), own) : job.run_on_host(table, own);
        },
        [gpu](bool /*succeeded*/) { gpu->reset(); });
    submission->seal(std::move(when_done));
    return submission;
}

} // namespace windrow::engine
