#include "src/engine/stream.hpp"

#include <algorithm>

#include "src/runtime/jobs.hpp"

namespace windrow::engine {

Stream::Stream(const Query& query, const std::vector<StreamColumn>& columns, StreamOptions options,
               Sink sink)
    : window_(query.window),
      options_(std::move(options)), partitioning_{choose_partition_rows(
                                        options_.partition_rows,
                                        columns.size() * (1 + query.aggregates.size()), {},
                                        options_.placement)},
      sink_(std::move(sink)), reuse_(options_.placement.allows_cuda()) {
    for (const StreamColumn& described : columns) {
        Column& column = columns_.emplace_back(Column{RowStore(partitioning_.rows), {}});
        const auto add_graph = [&](Type type) {
            column.graphs.emplace_back(Plan(query, type), partitioning_, column.store,
                                       described.name);
        };
        add_graph(described.type);
        for (const Type wider : {Type::i64, Type::u64, Type::f64}) {
            if (described.may_widen && wider > described.type) {
                add_graph(wider);
            }
        }
    }
}

Stream::~Stream() {
    for (const Step& step : steps_) {
        step.submission->wait();
    }
}

void Stream::push(const Batch& batch, bool lasting, bool last) {
    for (std::int64_t done = 0; done < batch.rows;) {
        const std::int64_t room = partitioning_.rows - rows_ % partitioning_.rows;
        const std::int64_t count = std::min(room, batch.rows - done);
        auto array = batch.columns.begin();
        for (Column& column : columns_) {
            while (column.graphs.front().plan().input() != array->type) {
                if (column.graphs.size() == 1) {
                    throw Failure(Cause::data, "a column changed its type while it was being read");
                }
                column.graphs.pop_front();
            }
            column.store.append((array++)->from(done), count, lasting, last);
        }
        done += count;
        rows_ += count;
        if (count == room) {
            advance(false);
        }
    }
}

void Stream::flush() {
    advance(true);
    retire(0);
}

void Stream::finish() {
    finished_ = true;
    flush();
}

// Submits the outputs whose rows are all here, but only whole tasks unless `partial_tasks`.
void Stream::advance(bool partial_tasks) {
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
                for (Graph& graph : column.graphs) {
                    graph.prepare(ranges, next, rows_, *step.submission);
                }
                column.store.release(ranges, next);
            }
        });
    }
}

void Stream::evaluate(const ops::RowRanges& ranges, Span outputs, Step& step) {
    std::vector<Array>& arrays = step.results.emplace(Results{outputs, ranges, {}}).arrays;
    for (Column& column : columns_) {
        Graph& graph = column.graphs.front();
        std::vector<Slice> slices;
        for (const ResultKind& kind : graph.plan().results()) {
            const bool flags = kind.type == Type::f64 ? options_.flag_floats : !kind.counts;
            arrays.push_back(options_.destination
                                 ? options_.destination(arrays.size(), outputs)
                                 : Array::allocate(kind.type, outputs.size(), flags));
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

void Stream::run_step(const std::function<void(Step&)>& fill) {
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
void Stream::retire(std::size_t steps_left) {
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
