#include "src/cli/outlet.hpp"

#include <numeric>

#include "src/cli/process.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::cli {
namespace {

// For results whose place a plot takes, or that another rank writes.
class NoWriter final : public io::Writer {
public:
    void write(Batch /*batch*/) override {}
    void finish() override {}
};

// The keys come first, and then the time or a bucket's start. Whole series make one curve.
lab::plot::Plot plot_of(const engine::Plan& plan, const std::vector<io::OutputColumn>& written) {
    const engine::Query& query = plan.query;
    const bool whole = query.window.shape == engine::Shape::whole;
    const bool placed =
        plan.rolls() ? query.timing.has_value() : !whole && written.size() > plan.results.size();
    std::vector<std::size_t> keys;
    std::size_t x = 0;
    for (std::size_t k = 0; k < query.keys && !whole; ++k) {
        // Under `rolling`, a key that is an expression is among the results.
        const bool result = plan.rolls() && !query.at && query.computes(query.by[k]);
        keys.push_back(result ? std::ranges::find(written, query.by[k], &io::OutputColumn::name) -
                                    written.begin()
                              : x++);
    }
    return {written, keys, placed ? std::optional(x) : std::nullopt, plan.results.size(),
            notice_once};
}

std::vector<std::size_t> in_file_order(std::span<const io::InputColumn> columns) {
    std::vector<std::size_t> order(columns.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t c) { return columns[c].field; });
    return order;
}

// Those that `order` does not reach stay last.
template <class T>
std::vector<T> reordered(std::vector<T> all, const std::vector<std::size_t>& order) {
    const std::vector<T> first(all.begin(), all.begin() + std::ssize(order));
    std::ranges::transform(order, all.begin(), [&](std::size_t c) { return first[c]; });
    return all;
}

} // namespace

Outlet::Outlet(const AggregateOptions& options, const engine::Plan& plan, const io::Input& input,
               const io::OutputFile* output, const io::Coauthors& coauthors)
    : options_(options), skipped_(input.with(io::Role::value).size()) {
    skipped_ += std::count_if(input.columns().begin(), input.columns().end(),
                              [](const io::InputColumn& column) { return column.hidden; });
    constexpr int writer_share = 8; // of --memory
    std::vector<io::OutputColumn> written = output_columns(options, plan, input);
    for (std::size_t c = 0; plan.query.timing && plan.query.timing->along && c < written.size();
         ++c) {
        if (written[c].kind == io::Kind::time && written[c].time.origin == io::Origin::epoch) {
            positions_.emplace_back(c, static_cast<double>(written[c].time.ticks_per_second));
            written[c] = {written[c].name};
        }
    }
    labelled_ = written.size() > plan.results.size();
    passes_through_ = labelled_ && options.query.window.shape == engine::Shape::rolling;
    if (options.plot) {
        plot_.emplace(plot_of(plan, written));
    }
    if (plan.query.at) {
        order_ = in_file_order(std::span(input.columns()).subspan(skipped_));
        written = reordered(std::move(written), order_);
    }
    writer_ =
        output == nullptr || (options.plot == "-" && options.output.path == "-")
            ? std::make_unique<NoWriter>()
            : io::make_writer(*output, options.output.format, written, notice_once,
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
    setup.held_elsewhere = [this] { return held_bytes(); };
    setup.on_spill = [this] { spill(); };
    return setup;
}

void Outlet::may_reread(io::Input& input, std::int64_t batch_rows) {
    const auto is_arrow = [](const io::InputColumn& of) { return of.type.kind == io::Kind::arrow; };
    if (input.rereadable() && std::ranges::any_of(input.columns(), is_arrow)) {
        rereading_.emplace(Rereading{input, batch_rows});
    }
}

void Outlet::spill() {
    if (rereading_) {
        rereading_->begun = true;
        passthrough_ = {};
    } else {
        passthrough_.spill();
    }
}

void Outlet::keep(std::int64_t first, const Batch& batch) {
    if (!rereading_ || !rereading_->begun) {
        hold(first, batch);
    }
}

void Outlet::hold(std::int64_t first, const Batch& batch) {
    if (passes_through_ && batch.rows > 0) {
        passthrough_.add(first,
                         {batch.rows, {batch.columns.begin() + skipped_, batch.columns.end()}});
    }
}

void Outlet::reread_to(std::int64_t row, Rereading& rereading) {
    if (rereading.rows == 0) {
        rereading.input.rewind(false);
    }
    while (rereading.rows <= row) {
        const io::Delivery delivery = rereading.input.next(rereading.batch_rows);
        passthrough_.release(rereading.rows);
        hold(rereading.rows, delivery.batch);
        rereading.rows += delivery.batch.rows;
        if (delivery.last && rereading.rows <= row) {
            throw Failure(Cause::data, "the input changed during the run");
        }
    }
}

void Outlet::emit(Batch batch, bool writes) {
    if (forward_) {
        forward_(batch);
    }
    for (const auto& [column, ticks] : positions_) {
        batch.columns[column] = converted(batch.columns[column], batch.rows, Type::f64);
        for (double& position : std::span(batch.columns[column].as<double>(), batch.rows)) {
            position /= ticks;
        }
    }
    if (plot_) {
        plot_->add(batch);
    }
    if (writes) {
        writer_->write({batch.rows, reordered(std::move(batch.columns), order_)});
    }
}

void Outlet::join(const engine::Results& results) {
    passthrough_.join(results, [&](Batch batch) { emit(std::move(batch)); });
    passthrough_.release(results.rows_passed);
}

// A batch of the input at a time, since with a stride these results may span very many.
void Outlet::join_reread(const engine::Results& results, Rereading& rereading) {
    const Places numbers(results.labels[0].as<std::int64_t>(), results.outputs.size());
    for (Span some; some.hi < std::ssize(numbers);) {
        reread_to(numbers[some.hi], rereading);
        some = {some.hi, std::ranges::lower_bound(numbers, rereading.rows) - numbers.begin()};
        join({some,
              rows_in({std::ssize(numbers), results.arrays}, some).columns,
              {results.labels[0].from(some.lo)}});
    }
}

void Outlet::write(const engine::Results& results) {
    if (passes_through_) {
        rereading_ && rereading_->begun ? join_reread(results, *rereading_) : join(results);
    } else if (!results.outputs.empty()) {
        emit(labelled_ ? engine::batch_of(results) : Batch{results.outputs.size(), results.arrays});
    }
}

} // namespace windrow::cli
