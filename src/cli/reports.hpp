// What a run of reduce, rolling or bucket writes beside its results: --stats, --trace, --graph
// and --plot.
#pragma once

#include "src/cli/options.hpp"
#include "src/cli/stats.hpp"
#include "src/cli/trace_files.hpp"
#include "src/lab/plot/plot.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::cli {

class Reports {
public:
    // Opens their files, unless they or the output would destroy data. Of several ranks, only the
    // one that `leads` has any.
    explicit Reports(const AggregateOptions& options, bool leads = true);

    // Call once StarPU runs, before the first task. Null without --stats.
    engine::Tally* begin();
    // Call after the last task, while StarPU still runs.
    void write(std::int64_t rows, std::int64_t partition_rows,
               const std::optional<Ranks>& ranks = {});
    // A launcher's terminal says nothing of where its output goes.
    void draw(const lab::plot::Plot& plot, bool under_launcher = false) const;
    // Call once the output has its name.
    void commit();

private:
    bool traces_;
    std::optional<TraceFiles> trace_files_;
    std::optional<io::OutputFile> plot_file_; // null for the terminal
    std::optional<Stats> stats_;
    std::optional<runtime::Trace> trace_;
};

} // namespace windrow::cli
