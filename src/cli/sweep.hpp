// sweep: one query under many policies, mixes of workers and partition sizes.
#pragma once

#include "src/cli/options.hpp"
#include "src/lab/sweep/sweep.hpp"

namespace windrow::cli {

struct SweepOptions {
    AggregateOptions aggregate;
    lab::Sample sample{.rows = 1 << 24}; // if there are no files
    lab::sweep::Design design;           // less its mixes
    std::vector<std::string> mixes;
    std::optional<std::string> csv;
    std::optional<std::string> chart;
};

void run(const SweepOptions& options);

// Fills in what depends on the machine, and refuses what it cannot do.
lab::sweep::Design design_of(const SweepOptions& options);

lab::sweep::Workload generate_workload(const SweepOptions& options);
// StarPU must be running.
lab::sweep::Workload load_workload(const AggregateOptions& options);

} // namespace windrow::cli
