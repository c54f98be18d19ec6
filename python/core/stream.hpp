// A stream, which keeps its results until they are taken. Its sink never needs the GIL.
#pragma once

#include "python/core/plan.hpp"

namespace windrow::python {

// Only one thread at a time may use it.
class Stream {
public:
    Stream(Plan plan, bool of_arrow);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    // These two also flush.
    void push(const nb::tuple& values, const nb::tuple& valid);
    void push_arrow(const InputTable& table);
    void advance(std::int64_t watermark);
    std::int64_t ticks_per_second() const {
        return windrow_plan_ticks_per_second(plan_.get().get());
    }
    void finish();
    std::int64_t late_rows() const { return windrow_stream_late_rows(stream_.get()); }

    // A bytearray of values and one of validity bytes, for each result.
    nb::list take();
    ResultTable take_arrow() { return std::exchange(table_, {plan_.get()}); }

private:
    struct Column {
        std::string values;
        std::string valid;
    };

    void keep(std::int64_t rows, const windrow_input* results);

    Plan plan_;
    CancelFlag cancel_ = 0;
    std::vector<Column> columns_;
    ResultTable table_;
    std::unique_ptr<windrow_stream, decltype(&windrow_stream_destroy)> stream_{
        nullptr, windrow_stream_destroy};
};

} // namespace windrow::python
