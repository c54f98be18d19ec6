#include "python/core/plan.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <variant>

namespace windrow::python {
namespace {

using Member = std::variant<const char * windrow_query::*, std::int64_t windrow_query::*,
                            int windrow_query::*, windrow_window windrow_query::*,
                            windrow_anchor windrow_query::*, windrow_closed windrow_query::*>;

const std::map<std::string_view, Member> members{
#define WINDROW_MEMBER(name) {#name, &windrow_query::name}
    WINDROW_MEMBER(aggregates), WINDROW_MEMBER(window),      WINDROW_MEMBER(anchor),
    WINDROW_MEMBER(closed),     WINDROW_MEMBER(precise),     WINDROW_MEMBER(width),
    WINDROW_MEMBER(step),       WINDROW_MEMBER(min_count),   WINDROW_MEMBER(ddof),
    WINDROW_MEMBER(by),         WINDROW_MEMBER(time),        WINDROW_MEMBER(time_unit),
    WINDROW_MEMBER(tz),         WINDROW_MEMBER(duration),    WINDROW_MEMBER(every),
    WINDROW_MEMBER(gap),        WINDROW_MEMBER(offset),      WINDROW_MEMBER(lateness),
    WINDROW_MEMBER(fill),       WINDROW_MEMBER(drop_late),   WINDROW_MEMBER(expressions),
    WINDROW_MEMBER(then),       WINDROW_MEMBER(columns),     WINDROW_MEMBER(definitions),
    WINDROW_MEMBER(widths),     WINDROW_MEMBER(where),       WINDROW_MEMBER(having),
    WINDROW_MEMBER(along),      WINDROW_MEMBER(expire),      WINDROW_MEMBER(at_by),
    WINDROW_MEMBER(at_time),    WINDROW_MEMBER(at_time_unit)
#undef WINDROW_MEMBER
};

// It lives as long as `text` does.
const char* c_string(nb::handle text) {
    Py_ssize_t size = 0;
    const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (bytes == nullptr) {
        throw nb::python_error();
    }
    if (std::cmp_not_equal(std::strlen(bytes), size)) {
        throw nb::value_error("a query cannot hold a null character");
    }
    return bytes;
}

windrow_query query_of(const nb::dict& given) {
    windrow_query query = WINDROW_QUERY_INIT;
    for (const auto& entry : given) {
        const auto set = [&]<class T>(T windrow_query::*member) {
            if constexpr (std::is_pointer_v<T>) {
                query.*member = c_string(entry.second);
            } else {
                query.*member = static_cast<T>(nb::cast<std::int64_t>(entry.second));
            }
        };
        std::visit(set, members.at(c_string(entry.first)));
    }
    return query;
}

template <class Create> SharedPlan created(const Create& create) {
    windrow_plan* made = nullptr;
    check(create(&made));
    return {made, windrow_plan_destroy};
}

std::span<const windrow_field> fields_of(const windrow_plan* plan,
                                         decltype(windrow_plan_inputs) list) {
    std::size_t count = 0;
    const windrow_field* const first = list(plan, &count);
    return {first, count};
}

std::span<const std::int64_t> leading(std::span<const std::int64_t> shape) {
    return shape.first(shape.size() - 1);
}

// They live as long as `inputs` does.
std::vector<windrow_field> fields_for(const Plan::Fields& inputs) {
    std::vector<windrow_field> fields;
    fields.reserve(inputs.size());
    for (const auto& [name, type] : inputs) {
        fields.push_back({name.c_str(), static_cast<windrow_type>(type)});
    }
    return fields;
}

std::vector<const ArrowArray*> batches_of(const InputTable& table) {
    std::vector<const ArrowArray*> batches;
    for (const ArrowArray& batch : table.batches()) {
        batches.push_back(&batch);
    }
    return batches;
}

windrow_tensor tensor_of(const Tensor& own, const Tensor& flags) {
    return {own.data(), own.strides(), static_cast<std::uint8_t*>(flags.data()), flags.strides()};
}

} // namespace

Plan::Plan(const nb::dict& query, const Fields& inputs, const Options& options,
           const std::optional<Fields>& at)
    : options_(options), at_inputs_(at ? at->size() : 0) {
    const windrow_query asked = query_of(query);
    const std::vector own = fields_for(inputs);
    const std::vector others = at ? fields_for(*at) : std::vector<windrow_field>();
    plan_ = created([&](auto to) {
        return at ? windrow_plan_create_at(to, &asked, own.data(), own.size(), others.data(),
                                           others.size())
                  : windrow_plan_create(to, &asked, own.data(), own.size());
    });
}

Plan::Plan(const nb::dict& query, const InputTable& table, const Options& options,
           const InputTable* at)
    : options_(options) {
    const windrow_query asked = query_of(query);
    plan_ = created([&](auto to) {
        return at != nullptr
                   ? windrow_plan_create_arrow_at(to, &asked, &table.schema(), &at->schema())
                   : windrow_plan_create_arrow(to, &asked, &table.schema());
    });
}

std::span<const windrow_field> Plan::inputs() const {
    return fields_of(plan_.get(), windrow_plan_inputs);
}

std::span<const windrow_field> Plan::results() const {
    return fields_of(plan_.get(), windrow_plan_results);
}

std::int64_t Plan::compute(const nb::tuple& values, const nb::tuple& valid,
                           const nb::tuple& results, const nb::tuple& results_valid) const {
    const Tensors from(inputs(), values, valid, false, at_inputs_);
    const Tensors to(this->results(), results, results_valid, true);
    const std::span shape = from.first().shape();
    if (!std::ranges::equal(leading(shape), leading(to.first().shape())) ||
        from.first().gpu() != to.first().gpu()) {
        throw nb::value_error("the results have other series than the inputs, or another device");
    }
    const auto tensors = from.listed(tensor_of);
    const auto outputs = to.listed([](const Tensor& own, const Tensor& flags) {
        return windrow_output{own.data(), static_cast<std::uint8_t*>(flags.data())};
    });
    const windrow_layout layout{
        sizeof layout, shape.size(),
        shape.data(),  from.first().gpu(),
        nullptr,       at_inputs_ > 0 ? from.last().shape().back() : WINDROW_DEFAULT};
    CancelFlag cancel = 0;
    Options options = options_;
    options.cancel = &cancel;
    options.result_rows = to.first().shape().back();

    // Smaller calls end within a moment, and would be slowed by another thread.
    const double work = std::accumulate(shape.begin(), shape.end(),
                                        static_cast<double>(outputs.size()), std::multiplies());
    const bool may_last = work > (layout.gpu == WINDROW_DEFAULT ? 0x1p21 : 0x1p29) ||
                          windrow_plan_labels(plan_.get()) > 0 || at_inputs_ > 0;
    std::int64_t rows = 0;
    const auto call = [&] {
        const windrow_status status = windrow_compute_tensors(plan_.get(), tensors.data(), &layout,
                                                              outputs.data(), &rows, &options);
        return status == WINDROW_NO_ROOM ? WINDROW_OK : status;
    };
    call_blocking(cancel, may_last, std::ref(call));
    return rows;
}

ResultTable Plan::compute_arrow(const InputTable& table, const InputTable* at) const {
    const std::vector batches = batches_of(table);
    const std::vector others = at != nullptr ? batches_of(*at) : std::vector<const ArrowArray*>();
    CancelFlag cancel = 0;
    Options options = options_;
    options.cancel = &cancel;
    ResultTable results{plan_};
    ArrowArray& batch = results.batches->emplace_back();
    call_blocking(cancel, true, [&] {
        return at != nullptr
                   ? windrow_compute_arrow_at(plan_.get(), batches.data(), batches.size(),
                                              others.data(), others.size(), &batch, &options)
                   : windrow_compute_arrow(plan_.get(), batches.data(), batches.size(), &batch,
                                           &options);
    });
    return results;
}

} // namespace windrow::python
