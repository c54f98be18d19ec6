// The memory of an array, borrowed by the buffer protocol or from a DLPack capsule.
#pragma once

#include <span>
#include <vector>

#include <nanobind/ndarray.h>

#include "python/core/calls.hpp"

namespace windrow::python {

class Tensor {
public:
    Tensor() = default;
    ~Tensor() { PyBuffer_Release(&view_); }
    Tensor(const Tensor&) = delete;
    Tensor& operator=(const Tensor&) = delete;

    // Raises unless its elements have `element_bytes`, and those of a `result` are in C order.
    void borrow(nb::handle source, std::int64_t element_bytes, bool result);

    void* data() const { return view_.buf; }
    std::span<const std::int64_t> shape() const {
        return {view_.shape, static_cast<std::size_t>(view_.ndim)};
    }
    const std::int64_t* strides() const { return view_.strides; }
    bool is_contiguous() const { return PyBuffer_IsContiguous(&view_, 'C') != 0; }
    std::int64_t gpu() const { return gpu_; }

private:
    void describe_capsule();

    Py_buffer view_{};
    nb::ndarray<nb::ro> capsule_;
    std::vector<std::int64_t> lengths_; // of a capsule: its shape, and then its strides in bytes
    std::int64_t gpu_ = WINDROW_DEFAULT;
};

std::int64_t size_of(windrow_type type);

// The values of some fields, and their validity bytes where they have any. All have one shape,
// but the last `others` have their own.
class Tensors {
public:
    // `valid` is empty, or has None for a field without any.
    Tensors(std::span<const windrow_field> fields, const nb::tuple& values, const nb::tuple& valid,
            bool results, std::size_t others = 0);

    const Tensor& first() const { return parts_.front(); }
    const Tensor& last() const { return parts_.end()[-2]; }

    // `make(values, valid)` for each field.
    template <class Make> auto listed(const Make& make) const {
        std::vector<decltype(make(first(), first()))> all;
        all.reserve(parts_.size() / 2);
        for (std::size_t i = 0; i < parts_.size(); i += 2) {
            all.push_back(make(parts_[i], parts_[i + 1]));
        }
        return all;
    }

private:
    std::vector<Tensor> parts_;
};

} // namespace windrow::python
