#include "src/cli/trace_files.hpp"

#include "src/cli/process.hpp"
#include "src/cli/values.hpp"
#include "src/lab/dot.hpp"
#include "src/lab/gantt.hpp"
#include "src/lab/perfetto.hpp"

namespace windrow::cli {

TraceFiles::TraceFiles(const AggregateOptions& options) {
    if (const auto& path = options.trace) {
        if (!has_extension(*path, ".json") && !has_extension(*path, ".svg")) {
            throw Failure(Cause::usage,
                          "--trace needs a .json file (Perfetto) or an .svg file (a Gantt chart), "
                          "not '{}'",
                          *path);
        }
        files_.emplace_back(has_extension(*path, ".svg") ? lab::gantt_svg : lab::perfetto_json,
                            *path);
    }
    if (const auto& path = options.graph) {
        if (!has_extension(*path, ".dot") && !has_extension(*path, ".gv")) {
            throw Failure(Cause::usage, "--graph needs a .dot or .gv file, not '{}'", *path);
        }
        files_.emplace_back(lab::graph_dot, *path);
    }
}

void TraceFiles::write(std::span<const runtime::Schedule> schedules) const {
    for (const auto& [format, file] : files_) {
        file.file().write(format(schedules));
    }
}

void TraceFiles::commit() {
    for (auto& [format, file] : files_) {
        cli::commit(file);
    }
}

} // namespace windrow::cli
