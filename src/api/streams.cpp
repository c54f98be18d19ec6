#include "src/api/streams.hpp"

using namespace windrow;

windrow_stream::windrow_stream(const windrow_plan& plan, const Sink& sink,
                               const api::Options& options)
    : session_(options.device, runtime::Session::Use::stream), plan_(plan) {
    api::require_tables(plan, false, "all its rows in one call");
    engine::require_streamable(*plan.bound, "compute it in one call");
    engine::StreamOptions setup = options.stream();
    setup.open_ended = true;
    setup.lateness = plan.lateness;
    setup.drops_strays = plan.drop_late;
    setup.on_late = [this](engine::LateRow row) {
        if (!plan_.drop_late) {
            throw Failure(Cause::data,
                          "row {} (from 0) is late: its time is {} ticks before the latest "
                          "so far, which is more than the query's lateness",
                          row.number, row.ticks);
        }
        ++late_rows_;
    };
    stream_ = engine::make_stream(
        plan.bound, setup, plan.to([sink](Span outputs, const std::vector<Array>& results) {
            const int stop = sink(outputs, results);
            runtime::require_workers(); // the sink may have forked
            if (stop != 0) {
                throw Failure(Cause::cancelled, "the sink cancelled the stream");
            }
        }));
}

windrow_stream::~windrow_stream() {
    session_.set_busy(true);
    stream_.reset();
}

void windrow_stream::push(const std::function<void(engine::Stream&)>& give) {
    step([&] { give(*stream_); });
}

void windrow_stream::flush() {
    step([&] {
        stream_->flush();
        session_.set_busy(false);
    });
}

void windrow_stream::advance(std::int64_t watermark) {
    if (!plan_.bound->query.timing) {
        throw Failure(Cause::usage, "only a stream with a time has a watermark");
    }
    step([&] {
        stream_->advance_to(watermark);
        session_.set_busy(false);
    });
}

void windrow_stream::finish() {
    step([&] {
        stream_->finish();
        end(std::make_exception_ptr(Failure(Cause::usage, "the stream is finished")));
    });
}

void windrow_stream::step(const std::function<void()>& action) {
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

void windrow_stream::end(const std::exception_ptr& reason) {
    ended_ = reason;
    user_ = std::thread::id();
    stream_.reset();
    session_.retire();
}

windrow_status windrow_stream_flush(windrow_stream* stream) {
    return api::guarded([&] { api::required(stream, "stream").flush(); });
}

windrow_status windrow_stream_advance(windrow_stream* stream, int64_t watermark) {
    return api::guarded([&] { api::required(stream, "stream").advance(watermark); });
}

windrow_status windrow_stream_finish(windrow_stream* stream) {
    return api::guarded([&] { api::required(stream, "stream").finish(); });
}

int64_t windrow_stream_late_rows(const windrow_stream* stream) {
    return stream != nullptr ? stream->late_rows() : 0;
}

void windrow_stream_destroy(windrow_stream* stream) { api::destroy(stream); }
