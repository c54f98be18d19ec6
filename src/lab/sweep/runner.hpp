// Runs a workload again and again, in one place and with one partition size.
#pragma once

#include "src/lab/sweep/turn.hpp"
#include "src/lab/sweep/workload.hpp"

namespace windrow::lab::sweep {

// StarPU must run for as long as one lives. No run profits from copies that an earlier one made.
class Runner {
public:
    Runner() = default;
    virtual ~Runner() = default;
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;

    // Before each run, and not part of its time.
    virtual void prepare() {}
    // Returns the rows of a partition.
    virtual std::int64_t run(const engine::Placement& placement) = 0;
    // After a run, of a stream that is fed at a rate.
    virtual std::optional<Latency> latency() const { return std::nullopt; }
    // Of the results, after a run.
    virtual std::uint64_t checksum(const engine::Placement& placement) = 0;
};

// Rows and results in host memory, as windrow_compute has them, or with a `rate`, a stream. 0 lets
// the engine choose the size.
std::unique_ptr<Runner> host_runner(const Workload& workload, const Batch& results,
                                    std::int64_t partition_rows, std::int64_t rate);

// Rows and results in handles on the GPUs, as windrow_submit may have them.
// Each partition is a handle, and 0 makes one for each GPU.
std::unique_ptr<Runner> resident_runner(const Workload& workload, const Batch& results,
                                        std::int64_t partition_rows);

} // namespace windrow::lab::sweep
