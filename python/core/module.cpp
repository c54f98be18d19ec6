// windrow._core, which _core.pyi describes.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/core/stream.hpp"

using namespace windrow::python;

NB_MODULE(_core, module) {        // NOLINT
    nb::set_leak_warnings(false); // a program may well keep a query until it exits
    module.attr("version") = windrow_version();
    open_session();
    module.def("close_session", close_session);

    nb::class_<Options>(module, "Options")
        .def("__init__",
             [](Options* self, int device, std::int64_t memory, std::int64_t partition_rows) {
                 new (self) Options;
                 self->device = static_cast<windrow_device>(device);
                 self->memory = memory;
                 self->partition_rows = partition_rows;
             });

    nb::class_<InputTable>(module, "InputTable")
        .def(nb::init<nb::handle>())
        .def_prop_ro("signature", &InputTable::signature);

    nb::class_<ResultTable>(module, "ResultTable")
        .def(
            "__arrow_c_stream__",
            [](const ResultTable& self, nb::handle /*schema*/) { return self.stream(); },
            nb::arg("requested_schema") = nb::none());

    nb::class_<Plan>(module, "Plan")
        .def(nb::init<const nb::dict&, const InputTable&, const Options&, const InputTable*>(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg().none() = nb::none())
        .def(nb::init<const nb::dict&, const Plan::Fields&, const Options&,
                      const std::optional<Plan::Fields>&>(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg().none() = nb::none())
        .def_prop_ro("labels",
                     [](const Plan& self) { return windrow_plan_labels(self.get().get()); })
        .def_prop_ro("results",
                     [](const Plan& self) {
                         nb::list fields;
                         for (const auto& [name, type] : self.results()) {
                             fields.append(nb::make_tuple(name, static_cast<int>(type)));
                         }
                         return fields;
                     })
        .def("result_rows",
             [](const Plan& self, std::int64_t rows) {
                 return windrow_plan_result_rows(self.get().get(), rows);
             })
        .def("compute", &Plan::compute)
        .def("compute_arrow", &Plan::compute_arrow, nb::arg(), nb::arg().none() = nb::none());

    nb::class_<Stream>(module, "Stream")
        .def(nb::init<Plan, bool>())
        .def("push", &Stream::push)
        .def("push_arrow", &Stream::push_arrow)
        .def("advance", &Stream::advance)
        .def_prop_ro("ticks_per_second", &Stream::ticks_per_second)
        .def("finish", &Stream::finish)
        .def("take", &Stream::take)
        .def("take_arrow", &Stream::take_arrow)
        .def_prop_ro("late_rows", &Stream::late_rows);
}
