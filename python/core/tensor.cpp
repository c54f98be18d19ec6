#include "python/core/tensor.hpp"

#include <algorithm>

namespace windrow::python {

std::int64_t size_of(windrow_type type) {
    return type == WINDROW_I32 || type == WINDROW_U32 || type == WINDROW_F32 ? 4 : 8;
}

void Tensor::describe_capsule() {
    if (capsule_.device_type() == nb::device::cuda::value ||
        capsule_.device_type() == nb::device::cuda_managed::value) {
        gpu_ = capsule_.device_id();
    } else if (capsule_.device_type() != nb::device::cpu::value &&
               capsule_.device_type() != nb::device::cuda_host::value) {
        throw nb::type_error("an array must be in host memory, or on a CUDA GPU");
    }
    view_.buf = const_cast<void*>(capsule_.data());
    view_.itemsize = static_cast<Py_ssize_t>(capsule_.itemsize());
    view_.ndim = static_cast<int>(capsule_.ndim());
    lengths_.assign(capsule_.shape_ptr(), capsule_.shape_ptr() + view_.ndim);
    view_.len = static_cast<Py_ssize_t>(capsule_.nbytes());
    for (int axis = 0; axis < view_.ndim; ++axis) {
        lengths_.push_back(capsule_.stride(axis) * view_.itemsize);
    }
    view_.shape = lengths_.data();
    view_.strides = lengths_.data() + view_.ndim;
}

void Tensor::borrow(nb::handle source, std::int64_t element_bytes, bool result) {
    if (PyCapsule_CheckExact(source.ptr())) {
        capsule_ = nb::cast<nb::ndarray<nb::ro>>(source, false);
        describe_capsule();
    } else if (PyObject_GetBuffer(source.ptr(), &view_, result ? PyBUF_STRIDED : PyBUF_STRIDES) !=
               0) {
        throw nb::python_error();
    }
    if (view_.itemsize != element_bytes || (result && !is_contiguous())) {
        throw nb::type_error("an array does not have the type or the layout that its plan needs");
    }
    if (view_.ndim == 0) {
        throw nb::value_error("an array needs at least one axis");
    }
}

Tensors::Tensors(std::span<const windrow_field> fields, const nb::tuple& values,
                 const nb::tuple& valid, bool results, std::size_t others)
    : parts_(2 * fields.size()) {
    if (values.size() != fields.size() || (valid.size() > 0 && valid.size() != fields.size())) {
        throw nb::value_error("there must be an array for each column of the plan");
    }
    std::size_t model = 0; // the first field of the table in hand
    const auto borrow = [&](Tensor& part, nb::handle source, std::int64_t size, const char* name) {
        part.borrow(source, size, results);
        if (!std::ranges::equal(part.shape(), parts_[2 * model].shape()) ||
            part.gpu() != first().gpu()) {
            PyErr_Format(PyExc_ValueError,
                         "'%s' has another shape than '%s', or is on another device", name,
                         fields[model].name);
            throw nb::python_error();
        }
    };
    for (std::size_t i = 0; i < fields.size(); ++i) {
        model = i + others == fields.size() ? i : model;
        borrow(parts_[2 * i], values[i], size_of(fields[i].type), fields[i].name);
        if (valid.size() > 0 && !valid[i].is_none()) {
            borrow(parts_[2 * i + 1], valid[i], 1, fields[i].name);
        }
    }
}

} // namespace windrow::python
