#include "src/engine/row_stream.hpp"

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

} // namespace

RowStream::Column::Column(const Query& query, const StreamColumn& described,
                          Partitioning partitioning)
    : store(partitioning.rows), graphs(described, [&](Type type) {
          return Graph(Plan(query, type), partitioning, store, described.name);
      }) {}

RowStream::RowStream(const Query& query, const std::vector<StreamColumn>& columns,
                     StreamOptions options, Sink sink)
    : window_(query.window),
      options_(std::move(options)), partitioning_{choose_partition_rows(
                                        options_.partition_rows,
                                        columns.size() * (1 + query.aggregates.size()),
                                        options_.rows, options_.placement, options_.memory)},
      sink_(std::move(sink)), reuse_(options_.placement.allows_cuda(), options_.memory / 8) {
    for (const StreamColumn& described : columns) {
        columns_.emplace_back(query, described, partitioning_);
    }
}

RowStream::~RowStream() {
    for (const Step& step : steps_) {
        step.submission->wait();
    }
}

void RowStream::push(const Batch& batch, bool lasting, bool last) {
    for (std::int64_t done = 0; done < batch.rows;) {
        const std::int64_t room = partitioning_.rows - rows_ % partitioning_.rows;
        const std::int64_t count = std::min(room, batch.rows - done);
        auto array = batch.columns.begin();
        for (Column& column : columns_) {
            column.graphs.become(array->type);
            column.store.append((array++)->from(done), count, lasting, last);
        }
        done += count;
        rows_ += count;
        if (count == room) {
            advance(false);
        }
    }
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
    const std::int64_t ready =
        std::min(window_.output_count(rows_), finished_ ? ops::endless : ranges.ending_by(rows_));
    Span next = partitioning_.task_at(ranges, next_output_);
    while (next.hi <= ready || (partial_tasks && next.lo < ready)) {
        next.hi = std::min(next.hi, ready);
        run_step([&](Step& step) { evaluate(ranges, next, step); });
        next_output_ = next.hi;
        next = partitioning_.task_at(ranges, next_output_);
    }
    if (!finished_) {
        run_step([&](Step& step) {
            for (Column& column : columns_) {
                for (auto& [type, graph] : column.graphs) {
                    graph.prepare(ranges, next, rows_, *step.submission);
                }
                column.store.release(ranges, next);
            }
        });
        check_memory();
    }
}

void RowStream::check_memory() const {
    std::int64_t bytes = options_.held_elsewhere();
    for (const Column& column : columns_) {
        bytes += column.store.bytes();
    }
    if (bytes > options_.memory && !options_.destination) {
        throw out_of_memory(options_.memory, "the rows of one window");
    }
}

void RowStream::evaluate(const ops::RowRanges& ranges, Span outputs, Step& step) {
    Results& results = step.results.emplace(Results{outputs, {}});
    if (options_.labelled) {
        label(results, window_.shape, ranges);
    }
    std::vector<Array>& arrays = results.arrays;
    for (Column& column : columns_) {
        Graph& graph = column.graphs.present();
        std::vector<Slice> slices;
        for (const ResultKind& kind : graph.plan().results()) {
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
    try {
        fill(step);
    } catch (...) {
        step.submission->seal();
        step.submission->wait();
        throw;
    }
    step.submission->seal();
    for (Column& column : columns_) {
        const auto handles = column.store.take_handles();
        step.handles.insert(step.handles.end(), handles.begin(), handles.end());
    }
    if (step.results || !step.handles.empty() || !step.submission->done()) {
        steps_.push_back(std::move(step));
    }
    retire(runtime::pipeline_depth());
}

// Delivers the steps that are done, and waits for more until at most `steps_left` are in flight.
void RowStream::retire(std::size_t steps_left) {
    while (!steps_.empty() && (steps_.size() > steps_left || steps_.front().submission->done())) {
        Step step = std::move(steps_.front());
        steps_.pop_front();
        step.submission->wait();
        step.handles.clear();
        if (const std::optional<Failure> failure = step.submission->failure()) {
            throw Failure(*failure);
        }
        if (step.results) {
            sink_(std::move(*step.results));
        }
    }
}

} // namespace windrow::engine
