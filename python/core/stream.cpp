#include "python/core/stream.hpp"

namespace windrow::python {

// The library catches what a sink throws.
Stream::Stream(Plan plan, bool of_arrow)
    : plan_(std::move(plan)), columns_(plan_.results().size()), table_{plan_.get()} {
    Options options = plan_.options();
    options.cancel = &cancel_;
    const auto sink = [](void* own, std::int64_t /*first*/, std::int64_t rows,
                         const windrow_input* results) {
        static_cast<Stream*>(own)->keep(rows, results);
        return 0;
    };
    const auto arrow_sink = [](void* own, std::int64_t /*first*/, ArrowArray* results) {
        static_cast<Stream*>(own)->table_.batches->emplace_back(*results);
        return 0;
    };
    call_blocking(cancel_, false, [&] {
        windrow_stream* made = nullptr;
        const windrow_plan* const bound = plan_.get().get();
        const windrow_status status =
            of_arrow ? windrow_stream_create_arrow(&made, bound, arrow_sink, this, &options)
                     : windrow_stream_create(&made, bound, sink, this, &options);
        stream_.reset(made);
        return status;
    });
}

void Stream::keep(std::int64_t rows, const windrow_input* results) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        const auto [values, valid] = results[i];
        columns_[i].values.append(static_cast<const char*>(values),
                                  rows * size_of(plan_.results()[i].type));
        valid != nullptr ? columns_[i].valid.append(reinterpret_cast<const char*>(valid), rows)
                         : columns_[i].valid.append(rows, 1);
    }
}

void Stream::push(const nb::tuple& values, const nb::tuple& valid) {
    const Tensors batch(plan_.inputs(), values, valid, false);
    const auto inputs = batch.listed([](const Tensor& own, const Tensor& flags) {
        if (own.shape().size() != 1 || own.gpu() != WINDROW_DEFAULT || !own.is_contiguous() ||
            !flags.is_contiguous()) {
            throw nb::value_error("a stream takes contiguous arrays of one axis, in host memory");
        }
        return windrow_input{own.data(), static_cast<std::uint8_t*>(flags.data())};
    });
    call_blocking(cancel_, true, [&] {
        const windrow_status status =
            windrow_stream_push(stream_.get(), inputs.data(), batch.first().shape()[0]);
        return status == WINDROW_OK ? windrow_stream_flush(stream_.get()) : status;
    });
}

void Stream::push_arrow(const InputTable& table) {
    call_blocking(cancel_, true, [&] {
        for (const ArrowArray& batch : table.batches()) {
            if (const windrow_status status = windrow_stream_push_arrow(stream_.get(), &batch);
                status != WINDROW_OK) {
                return status;
            }
        }
        return windrow_stream_flush(stream_.get());
    });
}

void Stream::advance(std::int64_t watermark) {
    call_blocking(cancel_, true, [&] { return windrow_stream_advance(stream_.get(), watermark); });
}

void Stream::finish() {
    call_blocking(cancel_, true, [&] { return windrow_stream_finish(stream_.get()); });
}

nb::list Stream::take() {
    nb::list all;
    for (Column& column : columns_) {
        const auto [values, valid] = std::exchange(column, {});
        all.append(nb::make_tuple(nb::bytearray(values.data(), values.size()),
                                  nb::bytearray(valid.data(), valid.size())));
    }
    return all;
}

} // namespace windrow::python
