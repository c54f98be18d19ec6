// generate: writes sample data.
#include "src/cli/commands.hpp"
#include "src/cli/process.hpp"
#include "src/io/writer.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::cli {
namespace {

// Binary formats mark a gap with NaN, which integers lack.
Type stored_type(const GenerateOptions& options) {
    const bool as_float = options.missing > 0 && !io::is_text(options.output.format) &&
                          !io::is_json(options.output.format);
    return as_float && !ops::is_float(options.type) ? Type::f64 : options.type;
}

Batch make_batch(const GenerateOptions& options, Span rows) {
    Batch batch = lab::make_rows(options, rows);
    for (Array& array : batch.columns) {
        array = converted(array, batch.rows, stored_type(options));
    }
    return batch;
}

} // namespace

void run(GenerateOptions options) {
    options.output = options.output.for_people();
    if (options.columns > static_cast<std::int64_t>(io::max_columns)) {
        throw Failure(Cause::usage, "--columns must be at most {}", io::max_columns);
    }
    if (options.output.format == io::Format::bin && stored_type(options) != options.type) {
        throw Failure(Cause::usage, "a raw file of integers cannot have missing values");
    }
    io::OutputFile output(options.output.path);
    const std::jthread writing_back = write_back(output);
    const auto runtime = start_runtime(runtime::Device::cpu);
    const runtime::ReuseBuffers reuse(false);
    std::vector<io::OutputColumn> columns;
    for (std::int64_t i = 0; i < options.columns; ++i) {
        columns.push_back({default_name(i, options.columns), stored_type(options)});
    }
    const auto writer = io::make_writer(output, options.output.format, columns, notice);

    runtime::OrderedJobs<Batch> jobs(runtime::JobKind::generate);
    const std::int64_t batch_rows = ops::divide_up(1 << 18, options.columns);
    for (Span rows{}; rows.hi < options.rows || !jobs.empty();) {
        if (rows.hi == options.rows || jobs.full()) {
            writer->write(jobs.take());
        } else {
            rows = {rows.hi, std::min(rows.hi + batch_rows, options.rows)};
            jobs.submit(rows.size() * options.columns,
                        [&options, rows] { return make_batch(options, rows); });
        }
    }
    writer->finish();
    commit(output);
}

} // namespace windrow::cli
