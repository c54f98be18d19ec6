#include <thread>

#include "src/core/file.hpp"
#include "src/lab/sweep/checksum.hpp"
#include "src/lab/sweep/latency.hpp"
#include "src/lab/sweep/runner.hpp"
#include "src/runtime/arrange.hpp"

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
class StreamRunner : public HostRunner {
public:
    // A stream that is `live` does not know how many rows will come.
    StreamRunner(const Workload& workload, std::int64_t partition_rows, bool live)
        : HostRunner(workload, partition_rows) {
        options_.rows = live ? std::nullopt : std::optional(workload.rows());
        options_.open_ended = live;
        options_.lateness = workload.lateness();
    }

    std::int64_t run(const engine::Placement& placement) override {
        return stream(placement, [this](const engine::Results& results) { see(results); });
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
    virtual void see(const engine::Results& /*dropped*/) {}

    virtual void feed(engine::Stream& stream) {
        for (const Batch& batch : workload_.batches) {
            stream.push(batch, true, &batch == &workload_.batches.back());
        }
        stream.finish();
    }

    std::int64_t stream(const engine::Placement& placement, engine::Stream::Sink sink) {
        options_.placement = placement;
        const auto stream = engine::make_stream(workload_.plan, options_, std::move(sink));
        feed(*stream);
        return stream->partition_rows();
    }
};

// Rows arrive by the clock, whether or not the stream keeps up. It gets all that have arrived, and
// is flushed, again and again.
class PacedRunner final : public StreamRunner {
public:
    PacedRunner(const Workload& workload, std::int64_t partition_rows, std::int64_t rate)
        : StreamRunner(workload, partition_rows, true), rate_(rate), latencies_(rate) {}

    std::optional<Latency> latency() const override {
        return Latency{latencies_.quantile(0.5), latencies_.quantile(0.99)};
    }

private:
    using Seconds = std::chrono::duration<double>;

    double now() const { return Seconds(Clock::now() - began_).count(); }

    void see(const engine::Results& results) override {
        latencies_.deliver(results.outputs.size(), now());
    }

    void feed(engine::Stream& stream) override {
        const std::int64_t rows = workload_.rows();
        latencies_ = Latencies(rate_);
        began_ = Clock::now();
        auto batch = workload_.batches.begin();
        std::int64_t batch_start = 0;
        for (std::int64_t fed = 0; fed < rows;) {
            {
                const runtime::Waiting idle;
                std::this_thread::sleep_until(began_ + Seconds(latencies_.arrival_of(fed)));
            }
            const std::int64_t first = fed;
            for (const std::int64_t due = std::clamp(latencies_.arrived_by(now()), fed + 1, rows);
                 fed < due;) {
                const Batch some =
                    rows_in(*batch, {fed - batch_start, std::min(due - batch_start, batch->rows)});
                stream.push(some, true, false);
                if ((fed += some.rows) == batch_start + batch->rows) {
                    batch_start = fed;
                    ++batch;
                }
            }
            stream.flush();
            latencies_.settle(first, fed);
        }
        stream.finish();
        latencies_.settle(rows - 1, rows);
    }

    std::int64_t rate_;
    Latencies latencies_;
    Clock::time_point began_;
};

} // namespace

std::unique_ptr<Runner> host_runner(const Workload& workload, const Batch& results,
                                    std::int64_t partition_rows, std::int64_t rate) {
    if (rate > 0) {
        return std::make_unique<PacedRunner>(workload, partition_rows, rate);
    }
    if (rate == all_at_once && workload.plan->is_plain() &&
        !workload.plan->query.runs_in_rounds()) {
        return std::make_unique<InPlaceRunner>(workload, results, partition_rows);
    }
    return std::make_unique<StreamRunner>(workload, partition_rows, rate == highest_rate);
}

} // namespace windrow::lab::sweep
