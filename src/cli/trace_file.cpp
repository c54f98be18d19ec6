#include "src/cli/trace_file.hpp"

#include "src/cli/values.hpp"
#include "src/lab/gantt.hpp"
#include "src/lab/perfetto.hpp"

namespace windrow::cli {
namespace {

auto trace_format(const std::string& path) {
    if (!has_extension(path, ".json") && !has_extension(path, ".svg")) {
        throw Failure(Cause::usage,
                      "--trace needs a .json file (Perfetto) or an .svg file (a Gantt chart), not "
                      "'{}'",
                      path);
    }
    return has_extension(path, ".svg") ? lab::gantt_svg : lab::perfetto_json;
}

} // namespace

TraceFile::TraceFile(const std::string& path) : format_(trace_format(path)), file_(path) {}

} // namespace windrow::cli
