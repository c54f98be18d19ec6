// Plain arrays: one blocking call, streams, and the sessions that both run in.
#include <thread>

#include "src/api/tables.hpp"
#include "src/exec/column/panel.hpp"
#include "src/runtime/memory.hpp"

namespace windrow::api {
namespace {

void check_array(const windrow_field& field, const Array& array, std::int64_t rows) {
    if (rows > 0 &&
        (!array.values ||
         reinterpret_cast<std::uintptr_t>(array.values.get()) % size_of(array.type) != 0)) {
        throw Failure(Cause::usage, "the values of '{}' are NULL, or not aligned for their type",
                      field.name);
    }
}

// `raw` is a windrow_input or a windrow_output for each of `fields`.
template <class Raw>
Batch batch_of(const std::vector<windrow_field>& fields, const Raw* raw, std::int64_t rows) {
    if (rows < 0 || rows >= ops::endless) {
        throw Failure(Cause::usage, "{} is not a number of rows", rows);
    }
    required(raw, "the array of columns");
    Batch batch{rows, {}};
    batch.columns.reserve(fields.size());
    for (const windrow_field& field : fields) {
        batch.columns.push_back(Array::borrow(type_of(field), raw->values, raw->valid));
        check_array(field, batch.columns.back(), rows);
        ++raw;
    }
    return batch;
}

// Tasks run in any order, so a result in an input's place would be garbage.
void check_apart(const Batch& inputs, const Batch& results) {
    struct Extent {
        std::uintptr_t lo;
        std::uintptr_t hi;
        bool written;
    };
    std::vector<Extent> extents;
    for (const Batch* batch : {&inputs, &results}) {
        for (const Array& array : batch->columns) {
            for (const auto& [start, size] :
                 {std::pair{array.values.get(), size_of(array.type)}, {array.valid.get(), 1}}) {
                if (const auto lo = reinterpret_cast<std::uintptr_t>(start);
                    lo != 0 && batch->rows > 0) {
                    extents.push_back({lo, lo + batch->rows * size, batch == &results});
                }
            }
        }
    }
    std::ranges::sort(extents, {}, &Extent::lo);
    std::uintptr_t used_end = 0;
    std::uintptr_t written_end = 0;
    for (const Extent& extent : extents) {
        if (extent.lo < (extent.written ? used_end : written_end)) {
            throw Failure(Cause::usage, "a result overlaps an input or another result");
        }
        used_end = std::max(used_end, extent.hi);
        written_end = extent.written ? extent.hi : written_end;
    }
}

void compute(const windrow_plan& plan, const Batch& inputs, const Batch& results,
             const Options& options, std::int64_t& result_rows) {
    runtime::Session session(options.device, runtime::Session::Use::call);
    session.set_busy(true);
    engine::StreamOptions setup = options.stream();
    if (plan.has_stages() || plan.bound->query.runs_in_rounds()) {
        compute_table(plan, plan.ordered(inputs), results, setup, result_rows);
        return;
    }
    result_rows = plan.bound->query.window.output_count(inputs.rows);
    if (result_rows > results.rows) {
        throw no_room(result_rows, results.rows);
    }
    if (engine::is_panel(*plan.bound, inputs.rows, setup)) {
        engine::compute_panel(*plan.bound, plan.ordered(inputs), results, setup.placement);
    } else {
        engine::compute_in_place(plan.bound, plan.ordered(inputs), results, setup);
    }
}

} // namespace
} // namespace windrow::api

using namespace windrow;

struct windrow_session : runtime::Session {
    using Session::Session;
};

struct windrow_stream {
    windrow_stream(const windrow_plan& plan, windrow_sink sink, void* user,
                   const api::Options& options)
        : session_(options.device, runtime::Session::Use::stream), plan_(plan) {
        engine::StreamOptions setup = options.stream();
        setup.lateness = plan.lateness;
        setup.on_late = [this](engine::LateRow row) {
            if (!plan_.drop_late) {
                throw Failure(Cause::data,
                              "row {} (from 0) is late: its time is {} ticks before an earlier "
                              "row's, which is more than the query's lateness",
                              row.number, row.ticks);
            }
            ++late_rows_;
        };
        stream_ = engine::make_stream(
            plan.bound, setup, plan.to([=](Span outputs, const std::vector<Array>& results) {
                std::vector<windrow_input> arrays;
                arrays.reserve(results.size());
                for (const Array& array : results) {
                    arrays.push_back({array.values.get(), array.validity()});
                }
                const int stop = codelets::as_host(
                    [&] { return sink(user, outputs.lo, outputs.size(), arrays.data()); });
                runtime::require_workers(); // the sink may have forked
                if (stop != 0) {
                    throw Failure(Cause::cancelled, "the sink cancelled the stream");
                }
            }));
    }

    ~windrow_stream() {
        session_.set_busy(true);
        stream_.reset();
    }
    windrow_stream(const windrow_stream&) = delete;
    windrow_stream& operator=(const windrow_stream&) = delete;

    void push(const windrow_input* inputs, std::int64_t rows) {
        step([&] {
            stream_->push(plan_.ordered(api::batch_of(plan_.inputs, inputs, rows)), false, false);
        });
    }

    void flush() {
        step([&] {
            stream_->flush();
            session_.set_busy(false);
        });
    }

    void finish() {
        step([&] {
            stream_->finish();
            end(std::make_exception_ptr(Failure(Cause::usage, "the stream is finished")));
        });
    }

    std::int64_t late_rows() const { return late_rows_; }

private:
    void step(const std::function<void()>& action) {
        api::require_outside_tasks();
        if (user_ == std::this_thread::get_id()) {
            throw Failure(Cause::usage, "a sink cannot call its own stream");
        }
        const std::lock_guard lock(mutex_);
        if (ended_) {
            std::rethrow_exception(ended_);
        }
        session_.set_busy(true);
        user_ = std::this_thread::get_id();
        try {
            action();
        } catch (...) {
            if (!runtime::stranded()) {
                end(std::current_exception());
            }
            throw;
        }
        user_ = std::thread::id();
    }

    void end(const std::exception_ptr& reason) {
        ended_ = reason;
        user_ = std::thread::id();
        stream_.reset();
        session_.retire();
    }

    runtime::Session session_;
    windrow_plan plan_;
    std::atomic<std::int64_t> late_rows_ = 0;
    std::mutex mutex_;
    std::atomic<std::thread::id> user_;
    std::exception_ptr ended_; // what every later call reports
    std::unique_ptr<engine::Stream> stream_;
};

windrow_status windrow_compute(const windrow_plan* plan, const windrow_input* inputs, int64_t rows,
                               const windrow_output* results, int64_t* result_rows,
                               const windrow_options* options) {
    return api::guarded([&] {
        api::require_outside_tasks();
        const Batch from = api::batch_of(api::required(plan, "plan").inputs, inputs, rows);
        const api::Options chosen(options);
        const std::int64_t room = chosen.given.result_rows != WINDROW_DEFAULT
                                      ? chosen.given.result_rows
                                      : windrow_plan_result_rows(plan, rows);
        if (room == WINDROW_DEFAULT) {
            throw Failure(Cause::usage,
                          "only the data can tell how many rows this query gives; set "
                          "the options' result_rows to the length of the results");
        }
        const Batch to = api::batch_of(plan->results, results, room);
        api::check_apart(from, to);
        std::int64_t unwanted = 0;
        api::compute(*plan, from, to, chosen,
                     (result_rows != nullptr ? *result_rows : unwanted) = 0);
    });
}

windrow_status windrow_session_create(windrow_session** session, const windrow_options* options) {
    return api::guarded([&] {
        api::required(session, "session") = nullptr;
        const api::Options chosen(options);
        const std::int64_t idle_bytes = std::min(chosen.memory() / 8, runtime::most_idle_bytes);
        *session = new windrow_session(chosen.device, runtime::Session::Use::keep, idle_bytes);
    });
}

void windrow_session_destroy(windrow_session* session) { api::destroy(session); }

windrow_status windrow_stream_create(windrow_stream** stream, const windrow_plan* plan,
                                     windrow_sink sink, void* user,
                                     const windrow_options* options) {
    return api::guarded([&] {
        api::required(stream, "stream") = nullptr;
        *stream = new windrow_stream(api::required(plan, "plan"), api::required(sink, "sink"), user,
                                     api::Options(options));
    });
}

windrow_status windrow_stream_push(windrow_stream* stream, const windrow_input* inputs,
                                   int64_t rows) {
    return api::guarded([&] { api::required(stream, "stream").push(inputs, rows); });
}

windrow_status windrow_stream_flush(windrow_stream* stream) {
    return api::guarded([&] { api::required(stream, "stream").flush(); });
}

windrow_status windrow_stream_finish(windrow_stream* stream) {
    return api::guarded([&] { api::required(stream, "stream").finish(); });
}

int64_t windrow_stream_late_rows(const windrow_stream* stream) {
    return stream != nullptr ? stream->late_rows() : 0;
}

void windrow_stream_destroy(windrow_stream* stream) { api::destroy(stream); }
