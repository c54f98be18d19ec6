#include "python/core/arrow_table.hpp"

#include <cerrno>
#include <span>

#include <nanobind/stl/string.h>

namespace windrow::python {
namespace {

constexpr const char* capsule_name = "arrow_array_stream";

std::string whole_format(const ArrowSchema& schema) {
    return schema.format +
           (schema.dictionary != nullptr ? " of " + whole_format(*schema.dictionary) : "");
}

ResultTable& table_of(ArrowArrayStream* stream) {
    return *static_cast<ResultTable*>(stream->private_data);
}

} // namespace

InputTable::InputTable(nb::handle source) {
    const nb::object capsule = source.attr("__arrow_c_stream__")();
    auto* const stream =
        static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name));
    if (stream == nullptr) {
        throw nb::python_error();
    }
    const auto check_read = [&](int error) {
        if (error != 0) {
            const char* const why = stream->get_last_error(stream);
            throw nb::value_error(why != nullptr ? why : "the Arrow stream could not be read");
        }
    };
    check_read(stream->get_schema(stream, &schema_));
    do {
        check_read(stream->get_next(stream, &batches_.emplace_back()));
    } while (batches_.back().release != nullptr);
    batches_.pop_back();
}

nb::tuple InputTable::signature() const {
    nb::list columns;
    for (const ArrowSchema* const column : std::span(schema_.children, schema_.n_children)) {
        columns.append(
            nb::make_tuple(column->name != nullptr ? column->name : "", whole_format(*column)));
    }
    return nb::tuple(columns);
}

nb::capsule ResultTable::stream() const {
    auto made = std::make_unique<Owned<ArrowArrayStream>>();
    made->private_data = new ResultTable(*this);
    made->release = [](ArrowArrayStream* own) {
        delete &table_of(own);
        own->release = nullptr;
    };
    made->get_schema = [](ArrowArrayStream* own, ArrowSchema* to) {
        return windrow_plan_result_schema(table_of(own).plan.get(), to) == WINDROW_OK ? 0 : ENOMEM;
    };
    made->get_next = [](ArrowArrayStream* own, ArrowArray* to) {
        *to = {};
        if (Batches& left = *table_of(own).batches; !left.empty()) {
            std::swap<ArrowArray>(*to, left.front());
            left.pop_front();
        }
        return 0;
    };
    made->get_last_error = [](ArrowArrayStream* /*own*/) { return windrow_last_error(); };
    return {made.release(), capsule_name,
            [](void* own) noexcept { delete static_cast<Owned<ArrowArrayStream>*>(own); }};
}

} // namespace windrow::python
