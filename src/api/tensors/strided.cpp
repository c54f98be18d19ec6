#include "src/api/tensors/strided.hpp"

#include <cstring>

namespace windrow::api {

Span Strided::extent() const {
    const auto start = reinterpret_cast<std::intptr_t>(start_);
    Span bytes{start, start + size_};
    for (std::size_t axis = shape_.size(); start_ != nullptr && axis-- > 0;) {
        const std::int64_t stride = strides_ != nullptr ? strides_[axis] : bytes.size();
        (stride < 0 ? bytes.lo : bytes.hi) += stride * (shape_[axis] - 1);
    }
    return start_ != nullptr ? bytes : Span{};
}

bool Strided::in_c_order() const {
    std::int64_t stride = size_;
    for (std::size_t axis = shape_.size();
         start_ != nullptr && strides_ != nullptr && axis-- > 0;) {
        if (shape_[axis] > 1 && strides_[axis] != stride) {
            return false;
        }
        stride *= shape_[axis];
    }
    return true;
}

bool Strided::has_dense_series() const {
    if (start_ == nullptr) {
        return true;
    }
    auto offsets = reinterpret_cast<std::intptr_t>(start_);
    for (std::size_t axis = 0; strides_ != nullptr && axis + 1 < shape_.size(); ++axis) {
        offsets |= shape_[axis] > 1 ? strides_[axis] : 0;
    }
    return offsets % size_ == 0 &&
           (strides_ == nullptr || shape_.back() <= 1 || strides_[shape_.size() - 1] == size_);
}

const std::byte* Strided::series(std::int64_t number) const {
    if (start_ == nullptr || strides_ == nullptr) {
        return start_ != nullptr ? start_ + number * series_bytes() : nullptr;
    }
    const std::byte* place = start_;
    for (std::size_t axis = shape_.size() - 1; axis-- > 0; number /= shape_[axis]) {
        place += number % shape_[axis] * strides_[axis];
    }
    return place;
}

// Neighbouring series often share cache lines, so they take turns.
template <std::size_t size> void Strided::gather_as(Span series, Span rows, std::byte* to) const {
    constexpr std::int64_t turn = 128;
    const std::int64_t stride = strides_ != nullptr ? strides_[shape_.size() - 1] : size_;
    for (std::int64_t first = rows.lo; first < rows.hi; first += turn) {
        const std::int64_t end = std::min(first + turn, rows.hi);
        for (std::int64_t s = 0; s < series.size(); ++s) {
            const std::byte* const from = this->series(series.lo + s);
            std::byte* const own = to + s * series_bytes();
            for (std::int64_t row = first; row < end; ++row) {
                std::memcpy(own + row * size, from + row * stride, size);
            }
        }
    }
}

void Strided::gather(Span series, Span rows, std::byte* to) const {
    size_ == 8   ? gather_as<8>(series, rows, to)
    : size_ == 4 ? gather_as<4>(series, rows, to)
                 : gather_as<1>(series, rows, to);
}

} // namespace windrow::api
