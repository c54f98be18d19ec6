#include "src/lab/sweep/checksum.hpp"
#include "src/lab/sweep/runner.hpp"

namespace windrow::lab::sweep {
namespace {

class HostRunner : public Runner {
protected:
    HostRunner(const Workload& workload, std::int64_t partition_rows) : workload_(workload) {
        options_.partition_rows = partition_rows;
        options_.memory = workload.memory;
    }

    const Workload& workload_;
    engine::StreamOptions options_;
};

class InPlaceRunner final : public HostRunner {
public:
    InPlaceRunner(const Workload& workload, const Batch& results, std::int64_t partition_rows)
        : HostRunner(workload, partition_rows), results_(results) {}

    std::int64_t run(const engine::Placement& placement) override {
        options_.placement = placement;
        return engine::compute_in_place(workload_.plan, workload_.batches.front(), results_,
                                        options_);
    }

    std::uint64_t checksum(const engine::Placement& /*placement*/) override {
        const runtime::Pause idle;
        return checksum_of(results_);
    }

private:
    const Batch& results_;
};

// Results come in the stream's own buffers. Keeping them would make each run touch fresh memory,
// so they are dropped, and the checksum takes a run of its own.
class StreamRunner final : public HostRunner {
public:
    StreamRunner(const Workload& workload, std::int64_t partition_rows)
        : HostRunner(workload, partition_rows) {
        options_.rows = workload.rows();
        options_.lateness = workload.lateness();
    }

    std::int64_t run(const engine::Placement& placement) override {
        return stream(placement, [](const engine::Results& /*dropped*/) {});
    }

    std::uint64_t checksum(const engine::Placement& placement) override {
        std::uint64_t sum = 0;
        stream(placement, [&](engine::Results results) {
            sum += checksum_of({results.outputs.size(), std::move(results.arrays)},
                               results.outputs.lo);
        });
        return sum;
    }

private:
    std::int64_t stream(const engine::Placement& placement, engine::Stream::Sink sink) {
        options_.placement = placement;
        const auto stream = engine::make_stream(workload_.plan, options_, std::move(sink));
        for (const Batch& batch : workload_.batches) {
            stream->push(batch, true, &batch == &workload_.batches.back());
        }
        stream->finish();
        return stream->partition_rows();
    }
};

} // namespace

std::unique_ptr<Runner> host_runner(const Workload& workload, const Batch& results,
                                    std::int64_t partition_rows) {
    if (workload.plan->is_plain() && !workload.plan->query.runs_in_rounds()) {
        return std::make_unique<InPlaceRunner>(workload, results, partition_rows);
    }
    return std::make_unique<StreamRunner>(workload, partition_rows);
}

} // namespace windrow::lab::sweep
