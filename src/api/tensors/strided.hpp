// The values or the validity bytes of a tensor: where its series are, and how to make them dense.
#pragma once

#include <span>

#include "src/runtime/array.hpp"

namespace windrow::api {

using Shape = std::span<const std::int64_t>; // the last axis has the rows

class Strided {
public:
    // `strides` are in bytes, or null for C order. `start` may be null for validity that is absent.
    Strided(const void* start, const std::int64_t* strides, std::size_t element_bytes, Shape shape)
        : start_(static_cast<const std::byte*>(start)), strides_(strides),
          size_(static_cast<std::int64_t>(element_bytes)), shape_(shape) {}

    // The addresses from its lowest byte to its highest. It must have elements.
    Span extent() const;
    bool in_c_order() const;
    // Whether each series can be read where it is.
    bool has_dense_series() const;
    const std::byte* series(std::int64_t number) const;
    // Copies some rows of each series to their places in `to`, which has those series in C order.
    void gather(Span series, Span rows, std::byte* to) const;

    std::int64_t series_bytes() const { return shape_.back() * size_; }

private:
    template <std::size_t size> void gather_as(Span series, Span rows, std::byte* to) const;

    const std::byte* start_;
    const std::int64_t* strides_;
    std::int64_t size_;
    Shape shape_;
};

} // namespace windrow::api
