#include "src/runtime/array.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

namespace windrow {

std::optional<Type> type_named(std::string_view name) {
    const auto* const found = std::ranges::find(ops::type_names, name);
    if (found == ops::type_names.end()) {
        return std::nullopt;
    }
    return static_cast<Type>(found - ops::type_names.begin());
}

std::string default_name(std::size_t index, std::size_t count) {
    return count == 1 ? "value" : fmt::format("c{}", index + 1);
}

Array Array::allocate(Type type, std::int64_t rows, bool with_validity) {
    return {type, runtime::allocate(rows * ops::size_of(type)),
            with_validity ? runtime::allocate(rows) : nullptr};
}

Array Array::borrow(Type type, const void* values, const void* valid) {
    const auto unowned = [](const void* memory) {
        return runtime::Bytes(runtime::Bytes(), static_cast<std::byte*>(const_cast<void*>(memory)));
    };
    return {type, unowned(values), unowned(valid)};
}

Array Array::from(std::int64_t row) const {
    return {type, runtime::Bytes(values, values.get() + row * ops::size_of(type)),
            valid ? runtime::Bytes(valid, valid.get() + row) : nullptr, strings};
}

void Array::add_validity(std::int64_t rows, std::int64_t capacity) {
    if (!valid) {
        valid = runtime::allocate(capacity);
        std::fill_n(validity(), rows, 1);
    }
}

void copy_rows(const Array& from, std::int64_t rows, const Array& to) {
    copy_rows(from, 0, rows, to, 0);
}

void copy_rows(const Array& from, std::int64_t first, std::int64_t rows, const Array& to,
               std::int64_t place) {
    const std::uint8_t* const present = from.valid ? from.validity() + first : nullptr;
    ops::visit(to.type, [&]<class To>(To /*type*/) {
        To* const target = to.as<To>() + place;
        ops::visit(from.type, [&]<class From>(From /*type*/) {
            const From* const source = from.as<From>() + first;
            if constexpr (std::is_same_v<From, To>) {
                std::copy_n(source, rows, target);
            } else {
                std::transform(source, source + rows, target,
                               [](From x) { return static_cast<To>(x); });
            }
        });
        for (std::int64_t i = 0; present != nullptr && !to.valid && i < rows; ++i) {
            target[i] = present[i] != 0 ? target[i] : std::numeric_limits<To>::quiet_NaN();
        }
    });
    if (to.valid && present != nullptr) {
        std::copy_n(present, rows, to.validity() + place);
    } else if (to.valid) {
        std::fill_n(to.validity() + place, rows, 1);
    }
}

Array converted(const Array& array, std::int64_t rows, Type type) {
    if (array.type == type) {
        return array;
    }
    Array copy = Array::allocate(type, rows, array.valid && !ops::is_float(type));
    copy_rows(array, rows, copy);
    return copy;
}

std::int64_t count_rows(const std::vector<Batch>& batches) {
    std::int64_t rows = 0;
    for (const Batch& batch : batches) {
        rows += batch.rows;
    }
    return rows;
}

std::int64_t bytes_in(const Batch& batch) {
    std::size_t bytes = 0;
    const Strings* shared = nullptr;
    for (const Array& array : batch.columns) {
        bytes += sizeof array + batch.rows * (ops::size_of(array.type) + (array.valid ? 1 : 0));
        bytes += array.strings && array.strings.get() != shared ? array.strings->bytes() : 0;
        shared = array.strings ? array.strings.get() : shared;
    }
    return static_cast<std::int64_t>(bytes);
}

} // namespace windrow
