// reduce, rolling and bucket: input, through the engine, to output.
#include <set>

#include "src/cli/commands.hpp"
#include "src/cli/process.hpp"
#include "src/cli/stats.hpp"
#include "src/engine/stream.hpp"
#include "src/io/input.hpp"
#include "src/io/text.hpp"
#include "src/io/writer.hpp"

namespace windrow::cli {
namespace {

// Buckets are labelled with their rows, unless that would turn a plain array into a structured one.
bool has_labels(const AggregateOptions& options, std::size_t columns) {
    return options.query.window.shape == engine::Shape::bucket &&
           (io::is_text(options.output.format) || columns * options.query.aggregates.size() > 1);
}

std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const std::vector<io::Field>& fields) {
    const engine::Query& query = options.query;
    std::vector<io::OutputColumn> columns;
    if (has_labels(options, fields.size())) {
        columns = {{"start", Type::i64}, {"end", Type::i64}};
    }
    const bool short_windows =
        query.least_values() > 1 || query.window.closed != engine::Closed::right;
    std::set<std::string> seen;
    for (const io::Field& field : fields) {
        if (!seen.insert(field.name).second) {
            throw Failure(Cause::usage, "two value columns are named '{}'; choose one with -c",
                          io::shown(field.name));
        }
        const engine::Plan plan(query, field.values.type);
        const bool gaps = short_windows || field.nullable || ops::is_float(field.values.type);
        for (const engine::ResultKind& result : plan.results()) {
            columns.push_back(
                {result.name_for(field.name), result.type,
                 !result.counts && (gaps || query.window.shape == engine::Shape::whole)});
        }
    }
    return columns;
}

Batch labelled(const engine::Results& results) {
    Batch batch{results.outputs.size(), {}};
    for (const auto end : {&Span::lo, &Span::hi}) {
        const Array& rows = batch.columns.emplace_back(Array::allocate(Type::i64, batch.rows));
        for (std::int64_t i = 0; i < batch.rows; ++i) {
            rows.as<std::int64_t>()[i] = results.ranges.at(results.outputs.lo + i).*end;
        }
    }
    return batch;
}

void pump(io::Input& input, std::int64_t batch_rows, engine::Stream& stream, io::Writer& writer) {
    auto flushed = io::Clock::now();
    for (bool last = false; !last;) {
        const io::Delivery delivery = input.next(batch_rows);
        last = delivery.last;
        stream.push(delivery.batch, true, last);
        const bool overdue = input.is_live() && io::Clock::now() - flushed > io::pipe_patience;
        if (!last && (delivery.stalled || overdue)) {
            stream.flush();
            writer.flush();
            flushed = io::Clock::now();
        }
        if (!last && delivery.stalled) {
            const runtime::Pause idle;
            input.wait();
        }
    }
    stream.finish();
    writer.finish();
}

} // namespace

void run(const AggregateOptions& options) {
    const engine::Plan checked(options.query, Type::f64);
    if (options.stats == options.output.path && options.stats != "-") {
        throw Failure(Cause::usage, "-o and --stats both name {}", *options.stats);
    }
    std::optional<Stats> stats;
    if (options.stats) {
        stats.emplace(*options.stats);
    }
    io::OutputFile output(options.output.path);
    const auto runtime = start_runtime(options.device);

    engine::StreamOptions setup;
    setup.placement.device = options.device;
    setup.placement.tally = stats ? stats->begin() : nullptr;
    setup.flag_floats = io::is_text(options.output.format);
    const runtime::ReuseBuffers reuse(setup.placement.allows_cuda());

    io::ReadOptions read = options.read;
    read.awaited = options.query.window.shape != engine::Shape::whole && !output.is_draft();
    io::Input input(options.files, read, options.columns, notice);
    std::vector<engine::StreamColumn> columns;
    for (const io::Field& field : input.columns()) {
        columns.push_back({io::shown(field.name), field.values.type, field.may_widen});
    }
    setup.partition_rows = engine::choose_partition_rows(
        options.partition_rows, columns.size() * (1 + options.query.aggregates.size()),
        input.rows(), setup.placement);

    const auto writer =
        io::make_writer(output, options.output.format, output_columns(options, input.columns()));
    const bool labels = has_labels(options, columns.size());
    engine::Stream stream(options.query, columns, setup, [&](engine::Results results) {
        Batch batch = labels ? labelled(results) : Batch{results.outputs.size(), {}};
        batch.columns.insert(batch.columns.end(), results.arrays.begin(), results.arrays.end());
        writer->write(std::move(batch));
    });
    pump(input, setup.partition_rows, stream, *writer);
    if (stats) {
        stats->report(stream.rows(), setup.partition_rows);
    }
    output.commit();
}

} // namespace windrow::cli
