#include "src/mpi/scope.hpp"

#include <algorithm>
#include <filesystem>

#include "src/io/reader.hpp"

namespace windrow::mpi {

Failure unsupported(const std::string& what) {
    return {Cause::usage, "cannot {} here: {}", what, scope};
}

void check_query(const cli::AggregateOptions& options) {
    options.query.check();
    if (options.query.keys > 0) {
        throw unsupported("group by keys (--by)");
    }
    if (options.query.at || options.query.expire ||
        options.read.text.bad_rows != io::BadRows::error || options.plot) {
        throw unsupported("use --at, --expire, --bad-rows or --plot");
    }
    if (options.query.window.expanding() && options.query.needs_rows()) {
        throw unsupported("take a quantile or rank of a whole column or an expanding window");
    }
    if (io::needs_arrow(options.output.format)) {
        throw unsupported("write Parquet or Arrow");
    }
    if (io::is_json(options.output.format) || options.output.format == io::Format::table ||
        io::compression_of(options.output.path) != io::Compression::none) {
        throw unsupported("write JSON, an aligned table or a compressed file");
    }
    if (options.files.empty() || std::ranges::count(options.files, "-") > 0) {
        throw unsupported("read standard input");
    }
}

engine::SharedPlan checked(engine::SharedPlan plan) {
    if (!plan->sections.empty() || plan->query.timing.value_or(engine::Timing{}).along) {
        throw unsupported("run a query with definitions, filters, several widths, --along or an "
                          "aggregate that only those queries' tables have");
    }
    return plan;
}

void check_files(const cli::AggregateOptions& options) {
    namespace fs = std::filesystem;
    for (const std::string& path : options.files) {
        const io::Format format =
            options.read.format.value_or(io::format_of_path(path).value_or(io::Format::npy));
        std::error_code error; // opening it says more
        if (const fs::file_status status = fs::status(path, error);
            fs::is_other(status) || (format != io::Format::npy && format != io::Format::bin) ||
            !io::open_reader(path, options.read)->can_seek()) {
            throw unsupported("read " + path);
        }
    }
}

} // namespace windrow::mpi
