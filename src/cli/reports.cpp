#include "src/cli/reports.hpp"

#include "src/cli/overwrites.hpp"

namespace windrow::cli {

Reports::Reports(const AggregateOptions& options, bool leads) {
    check_overwrites(
        options.files.empty() ? std::vector<std::string>{"-"} : options.files, options.output.path,
        {{"--stats", leads ? options.stats : std::nullopt}, {"--trace", options.trace}},
        copies_first_input(options));
    if (options.trace) {
        trace_file_.emplace(*options.trace);
    }
    if (options.stats) {
        stats_.emplace(leads ? *options.stats : "-");
    }
}

engine::Tally* Reports::begin() {
    if (trace_file_) {
        trace_.emplace();
    }
    return stats_ ? stats_->begin() : nullptr;
}

void Reports::write(std::int64_t rows, std::int64_t partition_rows,
                    const std::function<Ranks()>& ranks) {
    if (stats_) {
        stats_->report(rows, partition_rows, ranks ? std::optional(ranks()) : std::nullopt);
    }
    if (trace_ && trace_file_) {
        trace_file_->write(trace_->schedule());
    }
}

void Reports::commit() {
    if (stats_) {
        stats_->commit();
    }
    if (trace_file_) {
        trace_file_->commit();
    }
}

} // namespace windrow::cli
