#include "src/exec/column/row_stream.hpp"

#include <algorithm>

#include "src/runtime/arrange.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::engine {
namespace {

void label(Results& results, Shape shape, const ops::RowRanges& ranges) {
    const auto add = [&](const auto& value_of) {
        const Array& labels =
            results.labels.emplace_back(Array::allocate(Type::i64, results.outputs.size()));
        for (std::int64_t i = 0; i < results.outputs.size(); ++i) {
            labels.as<std::int64_t>()[i] = value_of(results.outputs.lo + i);
        }
    };
    if (shape == Shape::rolling) {
        add([&](std::int64_t output) { return output * ranges.step; });
        results.rows_passed = results.outputs.hi * ranges.step;
    } else if (shape == Shape::bucket) {
        add([&](std::int64_t output) { return ranges.at(output).lo; });
        add([&](std::int64_t output) { return ranges.at(output).hi; });
    }
}

// About what a task with order statistics takes for each row of its partition.
constexpr std::int64_t ranking_bytes = 96;

Partitioning partitioning_for(const Plan& plan, const StreamOptions& options) {
    const Query& query = plan.query;
    std::int64_t rows =
        choose_partition_rows(options.partition_rows, plan.columns.size() + plan.results.size(),
                              options.rows, options.placement, options.memory);
    // Someone waits for a stream's results, and a core ranks this many rows in half a millisecond.
    if (plan.needs_rows && options.open_ended && options.partition_rows == 0 &&
        !options.placement.cuts_for_gpu()) {
        rows = std::min(rows, 4 * ops::block_rows);
    }
    // A task ranks its partition and a window more, which should not be most of its work.
    const std::int64_t width =
        query.window.width * (options.partition_rows > 0 || query.window.step > 1 ? 1 : 2);
    return {plan.needs_rows ? std::max(rows, wider_than(width)) : rows};
}

// How many steps may be in flight.
std::size_t depth_for(const Plan& plan, Partitioning partitioning, const StreamOptions& options) {
    const std::size_t usual = runtime::pipeline_depth();
    const std::size_t rankings = options.memory / 2 / ranking_bytes / partitioning.rows;
    if (plan.needs_rows && rankings < usual) {
        return rankings;
    }
    // Steps that work in place hold no memory while they wait. With many, no worker idles behind a
    // slow step, a GPU can run far ahead of a core, and the policy sees how much is left.
    return options.destination ? 64 * usual : usual;
}

} // namespace

RowStream::RowStream(SharedPlan plan, StreamOptions options, Sink sink)
    : plan_(std::move(plan)), window_(plan_->query.window), options_(std::move(options)),
      partitioning_(partitioning_for(*plan_, options_)), sink_(std::move(sink)),
      reuse_(options_.placement.allows_cuda(), options_.memory / 8),
      depth_(depth_for(*plan_, partitioning_, options_)), then_(*plan_, options_),
      outputs_(options_.portion.outputs.overlap({0, INT64_MAX})) {
    rows_ = options_.portion.first_row;
    if (PanelRounds::suit(*plan_, options_)) {
        panel_.emplace(*plan_, options_);
        return;
    }
    stores_.assign(plan_->columns.size(), RowStore(partitioning_.rows, rows_));
    for (const std::vector<Measure>& measures : plan_->measures) {
        measures_.emplace_back(measures, [&](const Measure& measure) {
            std::vector<RowSource*> sources;
            for (const std::size_t column : measure.inputs()) {
                sources.push_back(&stores_[column]);
            }
            return Graph(measure, partitioning_, sources);
        });
    }
}

RowStream::~RowStream() {
    for (const Step& step : steps_) {
        step.submission->wait();
    }
}

void RowStream::push(const Batch& batch, bool lasting, bool last) {
    then_.keep(rows_, batch, lasting);
    for (std::int64_t done = 0; done < batch.rows;) {
        const std::int64_t room =
            panel_ ? panel_->room() : partitioning_.rows - rows_ % partitioning_.rows;
        const std::int64_t count = std::min(room, batch.rows - done);
        append(batch, {done, done + count}, lasting, last);
        done += count;
        rows_ += count;
        check_memory();
        if (count == room) {
            advance(false);
        }
    }
}

void RowStream::append(const Batch& batch, Span rows, bool lasting, bool last) {
    if (panel_) {
        return panel_->append(batch, rows);
    }
    for (std::size_t c = 0; c < stores_.size(); ++c) {
        stores_[c].append(batch.columns[c].from(rows.lo), rows.size(), lasting, last);
    }
    for (Variants<Graph>& graphs : measures_) {
        graphs.become([&](std::size_t c) { return batch.columns[c].type; });
    }
}

void RowStream::skip(const Totals& totals) {
    for (RowStore& store : stores_) {
        store.skip(totals.rows.size());
    }
    for (std::size_t m = 0; m < measures_.size(); ++m) {
        measures_[m].present().adopt({totals.summaries[m], totals.rows});
    }
    rows_ = totals.rows.hi;
}

void RowStream::flush() {
    advance(true);
    retire(0);
}

void RowStream::finish() {
    finished_ = true;
    flush();
}

// Submits the outputs whose rows are all here, but only whole tasks unless `partial_tasks`.
void RowStream::advance(bool partial_tasks) {
    const ops::RowRanges ranges = window_.ranges(finished_ ? rows_ : ops::endless);
    const std::int64_t ready = window_.complete_count(rows_, finished_);
    if (panel_) {
        return advance_panel(ranges, ready);
    }
    const auto next_task = [&] {
        return partitioning_.task_at(ranges, outputs_.lo).overlap(outputs_);
    };
    Span next = next_task();
    for (; !next.empty() && (next.hi <= ready || (partial_tasks && next.lo < ready));
         next = next_task()) {
        next.hi = std::min(next.hi, ready);
        run_step([&](Step& step) { evaluate(ranges, next, step); });
        outputs_.lo = next.hi;
    }
    if (!finished_ && !next.empty()) {
        run_step([&](Step& step) {
            for (Variants<Graph>& graphs : measures_) {
                for (Graph& graph : graphs) {
                    graph.prepare(ranges, next, rows_, *step.submission);
                }
            }
            for (RowStore& store : stores_) {
                store.release(plan_->needs_rows ? with_own_rows(ranges) : ranges, outputs_);
            }
        });
    }
}

void RowStream::advance_panel(const ops::RowRanges& ranges, std::int64_t ready) {
    if (outputs_.lo < ready) {
        Results results = start_results(ranges, {std::exchange(outputs_.lo, ready), ready});
        results.arrays = panel_->evaluate(ranges, results.outputs);
        deliver(std::move(results));
    }
    if (!finished_) {
        panel_->release(ranges, outputs_.lo);
    }
}

void RowStream::check_memory() const {
    std::int64_t bytes = options_.held_elsewhere() + then_.bytes() + (panel_ ? panel_->bytes() : 0);
    bytes += plan_->needs_rows ? std::min(rows_, window_.width) * ranking_bytes : 0;
    for (const RowStore& store : stores_) {
        bytes += store.bytes();
    }
    if (bytes > options_.memory && !options_.destination) {
        throw out_of_memory(options_.memory, "the rows of one window");
    }
}

Results RowStream::start_results(const ops::RowRanges& ranges, Span outputs) const {
    Results results{outputs, {}};
    if (options_.labelled || then_.needs_labels()) {
        label(results, window_.shape, ranges);
    }
    return results;
}

void RowStream::evaluate(const ops::RowRanges& ranges, Span outputs, Step& step) {
    std::vector<Array>& arrays = step.results.emplace(start_results(ranges, outputs)).arrays;
    for (Variants<Graph>& graphs : measures_) {
        Graph& graph = graphs.present();
        std::vector<Slice> slices;
        for (const ResultKind& kind : graph.measure().results()) {
            arrays.push_back(options_.destination
                                 ? options_.destination(arrays.size(), outputs)
                                 : kind.allocate(outputs.size(), options_.flag_floats));
            slices.push_back(register_slice(arrays.back(), outputs));
        }
        graph.evaluate(ranges, outputs, slices, *step.submission);
        for (const Slice& slice : slices) {
            for (const runtime::Handle& handle : {slice.values, slice.valid}) {
                step.submission->fetch(handle);
                step.handles.push_back(handle);
            }
        }
    }
}

void RowStream::run_step(const std::function<void(Step&)>& fill) {
    Step step{Submission::make(options_.placement), {}, {}};
    step.submission->fill_and_seal([&] { fill(step); });
    for (RowStore& store : stores_) {
        const auto handles = store.take_handles();
        step.handles.insert(step.handles.end(), handles.begin(), handles.end());
    }
    if (step.results || !step.handles.empty() || !step.submission->done()) {
        steps_.push_back(std::move(step));
    }
    retire(depth_);
}

// Delivers the steps that are done, and waits for more until at most `steps_left` are in flight.
void RowStream::retire(std::size_t steps_left) {
    while (!steps_.empty() && (steps_.size() > steps_left || steps_.front().submission->done())) {
        if (steps_.size() > steps_left) {
            steps_.front().submission->wait();
        }
        Step step = std::move(steps_.front());
        steps_.pop_front();
        step.submission->throw_failure();
        step.handles.clear();
        if (step.results) {
            deliver(std::move(*step.results));
        }
    }
}

void RowStream::deliver(Results results) {
    then_.extend(results);
    then_.release(results.rows_passed);
    sink_(std::move(results));
}

} // namespace windrow::engine
