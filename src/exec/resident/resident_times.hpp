// Rolling time windows on handles, without bringing the rows to the host: one task for each measure
// searches the times and evaluates the ranges on a GPU. That needs the rows in order of time, which
// only the task can tell.
#pragma once

#include "src/exec/handles/chunks.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

struct TimedHandles {
    const Plan& plan;
    std::vector<Chunks> inputs; // the columns, then any keys and the time
    std::vector<Chunks> results;
};

// Memory on one GPU, promised to a job. A job acquires its columns there one by one, so all jobs
// together must not need more than it has.
class GpuClaim {
public:
    // Null unless this is such a query, its rows are not known to be on the host, and it fits.
    static std::shared_ptr<GpuClaim> make(const TimedHandles& work, const Placement& placement);

    GpuClaim(unsigned node, std::size_t bytes);
    ~GpuClaim() { release(); }
    GpuClaim(const GpuClaim&) = delete;
    GpuClaim& operator=(const GpuClaim&) = delete;

    unsigned node() const { return node_; }
    void release();

private:
    unsigned node_;
    std::size_t bytes_;
};

// Submits those tasks, and leaves the submission unsealed. If it fails, the rows need the host,
// which also knows which of them to name in an error.
std::shared_ptr<Submission> roll_on_gpu(const TimedHandles& work, Placement placement);

// For handles that the caller has acquired on a GPU's `node`: others for the same memory, which can
// be acquired elsewhere.
std::vector<Chunks> aliases_of(const std::vector<Chunks>& columns, unsigned node);

} // namespace windrow::engine
