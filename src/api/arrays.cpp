// Plain arrays: one blocking call, streams, and the sessions that both run in.
#include "src/api/streams.hpp"
#include "src/api/tensors/calls.hpp"
#include "src/runtime/memory.hpp"

using namespace windrow;

struct windrow_session : runtime::Session {
    using Session::Session;
};

namespace {

windrow_status compute(const windrow_plan* plan, const windrow_input* inputs, int64_t rows,
                       int64_t at_rows, const windrow_output* results, int64_t* result_rows,
                       const windrow_options* options) {
    return api::guarded([&] {
        const std::span given(&api::required(inputs, "the array of columns"),
                              api::for_plain(plan).inputs.size());
        std::vector<windrow_tensor> tensors;
        tensors.reserve(given.size());
        for (const auto& [values, valid] : given) {
            tensors.push_back({values, nullptr, valid, nullptr});
        }
        api::compute_tensors(*plan, tensors.data(),
                             {sizeof(windrow_layout), 1, &rows, WINDROW_DEFAULT, nullptr, at_rows},
                             results, result_rows, api::Options(options));
    });
}

} // namespace

windrow_status windrow_compute(const windrow_plan* plan, const windrow_input* inputs, int64_t rows,
                               const windrow_output* results, int64_t* result_rows,
                               const windrow_options* options) {
    return compute(plan, inputs, rows, WINDROW_DEFAULT, results, result_rows, options);
}

windrow_status windrow_compute_at(const windrow_plan* plan, const windrow_input* inputs,
                                  int64_t rows, int64_t at_rows, const windrow_output* results,
                                  int64_t* result_rows, const windrow_options* options) {
    return compute(plan, inputs, rows, at_rows, results, result_rows, options);
}

windrow_status windrow_session_create(windrow_session** session, const windrow_options* options) {
    return api::guarded([&] {
        using Use = runtime::Session::Use;
        api::required(session, "session") = nullptr;
        const api::Options chosen(options);
        const std::int64_t idle_bytes = std::min(chosen.memory() / 8, runtime::most_idle_bytes);
        *session = new windrow_session(chosen.device,
                                       chosen.given.lazy != 0 ? Use::lazy : Use::keep, idle_bytes);
    });
}

void windrow_session_destroy(windrow_session* session) { api::destroy(session); }

windrow_status windrow_stream_create(windrow_stream** stream, const windrow_plan* plan,
                                     windrow_sink sink, void* user,
                                     const windrow_options* options) {
    return api::guarded([&] {
        api::required(stream, "stream") = nullptr;
        const auto deliver = [sink = &api::required(sink, "sink"),
                              user](Span outputs, const std::vector<Array>& results) {
            std::vector<windrow_input> arrays;
            arrays.reserve(results.size());
            for (const Array& array : results) {
                arrays.push_back({array.values.get(), array.validity()});
            }
            return codelets::as_host(
                [&] { return sink(user, outputs.lo, outputs.size(), arrays.data()); });
        };
        *stream = new windrow_stream(api::for_plain(plan), deliver, api::Options(options));
    });
}

windrow_status windrow_stream_push(windrow_stream* stream, const windrow_input* inputs,
                                   int64_t rows) {
    return api::guarded([&] {
        const windrow_plan& plan = api::for_plain(&api::required(stream, "stream").plan());
        stream->push([&](engine::Stream& to) {
            to.push(plan.ordered(api::borrowed_batch(plan.inputs, inputs, rows)), false, false);
        });
    });
}
