#include "src/cli/outlet.hpp"

#include "src/cli/process.hpp"

namespace windrow::cli {

Outlet::Outlet(const AggregateOptions& options, const engine::Plan& plan, const io::Input& input,
               const io::OutputFile& output, const io::Coauthors& coauthors)
    : options_(options), skipped_(input.with(io::Role::value).size()) {
    skipped_ += std::count_if(input.columns().begin(), input.columns().end(),
                              [](const io::InputColumn& column) { return column.hidden; });
    constexpr int writer_share = 8; // of --memory
    const std::vector<io::OutputColumn> written = output_columns(options, plan, input);
    labelled_ = written.size() > plan.results.size();
    passes_through_ = labelled_ && options.query.window.shape == engine::Shape::rolling;
    writer_ = io::make_writer(output, options.output.format, written, notice_once,
                              std::min<std::int64_t>(options.memory / writer_share, 256 << 20),
                              coauthors);
}

engine::StreamOptions Outlet::stream_options(engine::Tally* tally) {
    const io::Format format = options_.output.format;
    engine::StreamOptions setup;
    setup.placement.device = options_.device;
    setup.placement.tally = tally;
    setup.partition_rows = options_.partition_rows;
    setup.flag_floats = io::is_text(format) || io::needs_arrow(format);
    setup.labelled = labelled_;
    setup.memory = options_.memory;
    setup.held_elsewhere = [this] { return passthrough_.bytes(); };
    setup.on_spill = [this] { passthrough_.spill(); };
    return setup;
}

void Outlet::keep(std::int64_t first, const Batch& batch) {
    if (passes_through_ && batch.rows > 0) {
        passthrough_.add(first,
                         {batch.rows, {batch.columns.begin() + skipped_, batch.columns.end()}});
    }
}

void Outlet::write(const engine::Results& results) {
    const auto to_writer = [&](Batch batch) { writer_->write(std::move(batch)); };
    if (passes_through_) {
        passthrough_.join(results, to_writer);
        passthrough_.release(results.rows_passed);
    } else if (!results.outputs.empty()) {
        Batch batch{results.outputs.size(), labelled_ ? results.labels : std::vector<Array>()};
        batch.columns.insert(batch.columns.end(), results.arrays.begin(), results.arrays.end());
        to_writer(std::move(batch));
    }
}

} // namespace windrow::cli
