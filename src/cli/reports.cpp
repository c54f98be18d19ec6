#include "src/cli/reports.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {

Reports::Reports(const AggregateOptions& options, bool leads)
    : traces_(options.trace || options.graph) {
    if (!leads) {
        if (options.stats) {
            stats_.emplace("-");
        }
        return;
    }
    std::vector inputs = options.files.empty() ? std::vector<std::string>{"-"} : options.files;
    inputs.insert(inputs.end(), options.at.files.begin(), options.at.files.end());
    check_overwrites(inputs, options.output.path,
                     {{"--stats", options.stats},
                      {"--trace", options.trace},
                      {"--graph", options.graph},
                      {"--plot", options.plot}},
                     copies_first_input(options));
    if (traces_) {
        trace_files_.emplace(options);
    }
    if (const std::string plot = options.plot.value_or("-"); plot != "-") {
        if (!has_extension(plot, ".svg")) {
            throw Failure(Cause::usage,
                          "--plot needs an .svg file, or '-' for the terminal, not '{}'", plot);
        }
        plot_file_.emplace(plot);
    }
    if (options.stats) {
        stats_.emplace(*options.stats);
    }
}

engine::Tally* Reports::begin() {
    if (traces_) {
        trace_.emplace();
    }
    return stats_ ? stats_->begin() : nullptr;
}

void Reports::write(std::int64_t rows, std::int64_t partition_rows,
                    const std::optional<Ranks>& ranks) {
    if (stats_) {
        stats_->report(rows, partition_rows, ranks);
    }
    if (trace_) {
        const std::vector all =
            ranks ? ranks->gather(trace_->finish()) : std::vector{trace_->finish()};
        if (trace_files_) {
            trace_files_->write(all);
        }
    }
}

void Reports::draw(const lab::plot::Plot& plot, bool under_launcher) const {
    if (plot_file_) {
        return plot_file_->file().write(lab::plot::picture(plot));
    }
    winsize size{};
    const bool terminal = !under_launcher && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    print(lab::plot::sketch(plot, size.ws_col > 0 ? size.ws_col : 80,
                            terminal && std::getenv("NO_COLOR") == nullptr));
}

void Reports::commit() {
    if (plot_file_) {
        cli::commit(*plot_file_);
    }
    if (stats_) {
        stats_->commit();
    }
    if (trace_files_) {
        trace_files_->commit();
    }
}

} // namespace windrow::cli
