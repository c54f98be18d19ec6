// The stream behind the API, for plain and Arrow arrays alike.
#pragma once

#include <thread>

#include "src/api/plans.hpp"

struct windrow_stream {
    // As windrow_plan::Sink. Returns 0, unless the stream is to stop.
    using Sink = std::function<int(windrow::Span outputs, const std::vector<windrow::Array>&)>;

    windrow_stream(const windrow_plan& plan, const Sink& sink,
                   const windrow::api::Options& options);
    ~windrow_stream();
    windrow_stream(const windrow_stream&) = delete;
    windrow_stream& operator=(const windrow_stream&) = delete;

    const windrow_plan& plan() const { return plan_; }
    // Has `give` push rows. What it throws ends the stream.
    void push(const std::function<void(windrow::engine::Stream&)>& give);
    void advance(std::int64_t watermark);
    void flush();
    void finish();
    std::int64_t late_rows() const { return late_rows_; }

private:
    void step(const std::function<void()>& action);
    void end(const std::exception_ptr& reason);

    windrow::runtime::Session session_;
    windrow_plan plan_;
    std::atomic<std::int64_t> late_rows_ = 0;
    std::mutex mutex_;
    std::atomic<std::thread::id> user_;
    std::exception_ptr ended_; // what every later call reports
    std::unique_ptr<windrow::engine::Stream> stream_;
};
