#include "src/api/tensors/calls.hpp"

#include <array>

#include "src/api/tables.hpp"

namespace windrow::api {
namespace {

std::int64_t times_series(std::int64_t count, std::int64_t series) {
    check_rows(count);
    if (__builtin_mul_overflow(count, series, &count) || count >= ops::endless / 8) {
        throw Failure(Cause::usage, "the tensors would have more elements than any memory");
    }
    return count;
}

std::int64_t room_for(const windrow_plan& plan, std::int64_t rows, const Options& options) {
    const std::int64_t room = options.given.result_rows != WINDROW_DEFAULT
                                  ? options.given.result_rows
                                  : windrow_plan_result_rows(&plan, rows);
    if (room == WINDROW_DEFAULT) {
        throw Failure(Cause::usage, "only the data can tell how many rows this query gives; set "
                                    "the options' result_rows to the length of the results");
    }
    return room;
}

// Tasks run in any order, so a result in an input's place would be garbage.
void check_apart(const TensorCall& call) {
    struct Extent {
        Span bytes;
        bool written;
    };
    std::vector<Extent> extents;
    extents.reserve(2 * (call.inputs.size() + call.results.columns.size()));
    const auto add = [&](const Strided& part, bool written) {
        if (const Span bytes = part.series_bytes() > 0 ? part.extent() : Span{}; !bytes.empty()) {
            extents.push_back({bytes, written});
        }
    };
    for (const Tensor& input : call.inputs) {
        add(input.values, false);
        add(input.valid, false);
    }
    const std::array shape{call.series * call.results.rows};
    for (const Array& result : call.results.columns) {
        add({result.values.get(), nullptr, ops::size_of(result.type), shape}, true);
        add({result.valid.get(), nullptr, 1, shape}, true);
    }
    std::ranges::sort(extents, {}, [](const Extent& extent) { return extent.bytes.lo; });
    std::int64_t used_end = INT64_MIN;
    std::int64_t written_end = INT64_MIN;
    for (const auto& [bytes, written] : extents) {
        if (bytes.lo < (written ? used_end : written_end)) {
            throw Failure(Cause::usage, "a result overlaps an input or another result");
        }
        used_end = std::max(used_end, bytes.hi);
        written_end = written ? bytes.hi : written_end;
    }
}

} // namespace

Batch TensorCall::results_of(std::int64_t number) const {
    Batch own = results;
    for (Array& array : own.columns) {
        array = array.from(number * results.rows);
    }
    return own;
}

void compute_tensors(const windrow_plan& plan, const windrow_tensor* inputs,
                     const windrow_layout& layout, const windrow_output* results,
                     std::int64_t* result_rows, const Options& options) {
    require_outside_tasks();
    if (layout.axes == 0) {
        throw Failure(Cause::usage, "a tensor needs at least one axis");
    }
    const Shape shape(&required(layout.shape, "the shape"), layout.axes);
    TensorCall call{plan, options, 1, shape.back(), {}, {}};
    for (const std::int64_t length : shape.first(shape.size() - 1)) {
        call.series = times_series(length, call.series);
    }
    require_tables(plan, layout.at_rows != WINDROW_DEFAULT,
                   "windrow_compute_at, or a layout with `at_rows`");
    if (shape.size() > 1 && plan.at_inputs > 0) {
        throw Failure(Cause::usage, "with another table, tensors have only one axis");
    }
    if (shape.size() > 1 && !plan.has_fixed_rows()) {
        throw Failure(Cause::usage, "with keys, times or a filter, each series could have its own "
                                    "number of results; this query takes only one axis");
    }
    const Shape at_shape = plan.at_inputs > 0 ? Shape(&layout.at_rows, 1) : shape;
    check_rows(call.rows);
    check_rows(at_shape.back());
    const std::int64_t room = room_for(plan, at_shape.back(), options);
    call.results = borrowed_batch(plan.results, results, times_series(room, call.series));
    call.results.rows = room;
    call.inputs.reserve(plan.inputs.size());
    const windrow_tensor* given = &required(inputs, "the array of columns");
    for (const windrow_field& field : plan.inputs) {
        const auto [values, strides, valid, valid_strides] = *given++;
        const Shape own = plan.is_at(call.inputs.size()) ? at_shape : shape;
        if (times_series(own.back(), call.series) > 0 && values == nullptr) {
            throw Failure(Cause::usage, "the values of '{}' are NULL", field.name);
        }
        call.inputs.push_back({type_of(field),
                               own.back(),
                               {values, strides, ops::size_of(type_of(field)), own},
                               {valid, valid_strides, 1, own}});
    }

    std::int64_t unwanted = 0;
    std::int64_t& written = result_rows != nullptr ? *result_rows : unwanted;
    written = plan.has_fixed_rows() ? plan.bound->query.window.output_count(at_shape.back()) : 0;
    if (written > room) {
        throw no_room(written, room);
    }
    if (call.series > 0) {
        check_apart(call);
        layout.gpu == WINDROW_DEFAULT
            ? compute_on_host(call, written)
            : compute_on_gpu(call, static_cast<int>(layout.gpu), layout.stream, written);
    }
}

} // namespace windrow::api

using namespace windrow;

windrow_status windrow_compute_tensors(const windrow_plan* plan, const windrow_tensor* inputs,
                                       const windrow_layout* layout, const windrow_output* results,
                                       int64_t* result_rows, const windrow_options* options) {
    return api::guarded([&] {
        api::compute_tensors(api::for_plain(plan), inputs,
                             api::sized<windrow_layout>(api::required(layout, "layout"),
                                                        "windrow_layout", WINDROW_LAYOUT_INIT,
                                                        offsetof(windrow_layout, at_rows)),
                             results, result_rows, api::Options(options));
    });
}
