#include "src/cli/sweep.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/cli/trace_file.hpp"
#include "src/cli/values.hpp"
#include "src/lab/sweep/summary.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::cli {
namespace {

// A sweep without GPUs can leave their driver alone. Any other must not hide them, even for a mix
// that has none.
lab::sweep::Starter starter_for(const lab::sweep::Design& design) {
    const bool any_gpu = std::any_of(design.mixes.begin(), design.mixes.end(),
                                     [](runtime::Mix mix) { return mix.gpus > 0; });
    return [any_gpu](runtime::Mix mix, const std::string& policy) {
        return start_runtime(lab::sweep::device_of(mix),
                             {policy, mix.cpus, any_gpu ? std::optional(mix.gpus) : std::nullopt});
    };
}

lab::sweep::Workload workload_of(const SweepOptions& options, const lab::sweep::Starter& start) {
    if (options.aggregate.files.empty()) {
        return generate_workload(options);
    }
    const auto runtime = start({runtime::topology().usable_cores, 0}, "windrow");
    return load_workload(options.aggregate);
}

bool ignores_standard_input(const SweepOptions& options) {
    struct stat input {};
    return options.aggregate.files.empty() && fstat(STDIN_FILENO, &input) == 0 &&
           (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

void check_sweep_files(const SweepOptions& options) {
    if (options.chart && !has_extension(*options.chart, ".svg")) {
        throw Failure(Cause::usage, "--chart needs an .svg file, not '{}'", *options.chart);
    }
    check_overwrites(
        options.aggregate.files, "-",
        {{"--csv", options.csv}, {"--chart", options.chart}, {"--trace", options.aggregate.trace}});
}

} // namespace

void run(const SweepOptions& options) {
    options.aggregate.query.check();
    check_sweep_files(options);
    const lab::sweep::Design design = design_of(options);
    auto trace = opened<TraceFile>(options.aggregate.trace);
    auto csv = opened<io::OutputFile>(options.csv);
    auto chart = opened<io::OutputFile>(options.chart);
    const io::OutputFile screen("-");
    const auto show = [&](const std::string& line) {
        screen.file().write(options.csv == "-" ? "" : line);
    };

    const lab::sweep::Starter start = starter_for(design);
    const lab::sweep::Workload workload = workload_of(options, start);
    lab::sweep::Summary summary(workload, design);
    runtime::Schedule schedule;
    lab::sweep::measure(
        workload, design, start,
        [&, heading = summary.report().heading()](const lab::sweep::Point& point) mutable {
            if (ignores_standard_input(options)) {
                notice_once("timing generated rows; give - to read standard input");
            }
            show(std::exchange(heading, "") + summary.add(point));
        },
        trace ? &schedule : nullptr);
    summary.check_agreement();
    if (csv) {
        csv->file().write(summary.report().csv());
        commit(*csv);
    }
    if (chart) {
        chart->file().write(summary.chart());
        commit(*chart);
    }
    if (trace) {
        trace->write(schedule);
        trace->commit();
    }
}

} // namespace windrow::cli
