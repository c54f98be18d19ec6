// Plain arrays: one blocking call, streams, and the sessions that both run in.
#include "src/api/streams.hpp"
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

} // namespace
} // namespace windrow::api

using namespace windrow;

struct windrow_session : runtime::Session {
    using Session::Session;
};

windrow_status windrow_compute(const windrow_plan* plan, const windrow_input* inputs, int64_t rows,
                               const windrow_output* results, int64_t* result_rows,
                               const windrow_options* options) {
    return api::guarded([&] {
        api::require_outside_tasks();
        const Batch from = api::batch_of(api::for_plain(plan).inputs, inputs, rows);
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
        std::int64_t& written = (result_rows != nullptr ? *result_rows : unwanted) = 0;
        if (chosen.leaves_placement() && engine::is_small_call(*plan->bound, rows) &&
            windrow_plan_result_rows(plan, rows) <= room) {
            runtime::require_workers();
            [[maybe_unused]] static const bool chose = (runtime::choose_simd(), true);
            engine::compute_here(*plan->bound, plan->ordered(from), to);
            written = windrow_plan_result_rows(plan, rows);
            return;
        }
        runtime::Session session(chosen.device, runtime::Session::Use::call);
        session.set_busy(true);
        api::compute_into(*plan, {plan->ordered(from)}, to, chosen.stream(), written);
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
            to.push(plan.ordered(api::batch_of(plan.inputs, inputs, rows)), false, false);
        });
    });
}
