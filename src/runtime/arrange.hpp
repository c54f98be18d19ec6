// Moves the rows of arrays about.
#pragma once

#include <span>

#include "src/runtime/array.hpp"

namespace windrow {

using Places = std::span<const std::int64_t>;

// Row i of the result is row `places[i]` of `from`.
Array gathered(const Array& from, Places places);
// Row i of `from` goes to row `places[i]` of `to`, which is of the same type, and has validity
// bytes if `from` does.
void scatter(const Array& from, Places places, const Array& to);

template <class T> runtime::Bytes bytes_of(std::vector<T> elements) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(elements));
    return {owner, reinterpret_cast<std::byte*>(owner->data())};
}

inline Array array_of(std::vector<std::int64_t> numbers) {
    return {Type::i64, bytes_of(std::move(numbers)), nullptr};
}

// An array that grows at its end, and takes the type of the latest rows.
class Pile {
public:
    void append(const Array& rows, std::int64_t count);
    // Makes the next memory that it takes hold this many rows.
    void expect(std::int64_t rows) { expected_ = rows; }
    // Keeps the type.
    void clear() {
        array_ = {array_.type, nullptr, nullptr};
        rows_ = capacity_ = 0;
    }

    const Array& array() const { return array_; }
    std::int64_t rows() const { return rows_; }

private:
    Array array_;
    std::int64_t rows_ = 0;
    std::int64_t capacity_ = 0;
    std::int64_t expected_ = 0;
};

} // namespace windrow
