// Moves the rows of arrays about.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "src/runtime/array.hpp"

namespace windrow {

using Places = std::span<const std::int64_t>;
using Codes = std::span<const std::uint32_t>;

// Row i of the result is row `places[i]` of `from`.
Array gathered(const Array& from, Places places);
// A column without memory stays so.
Batch gathered(const Batch& from, Places places);
// Some of its rows, in the same memory.
Batch rows_in(const Batch& batch, Span rows);
// Row i of `from` goes to row `places[i]` of `to`, which is of the same type, and has validity
// bytes if `from` does.
void scatter(const Array& from, Places places, const Array& to);

// The rows with code c go to consecutive rows from `starts[c]` on, likewise.
void deal(const Array& from, Codes codes, Places starts, const Array& to);
// The way back.
std::vector<Array> undealt(std::vector<Array> all, Codes codes, Places starts);

// Row `sources[i]` of `from` goes to row `targets[i]` of `to`, likewise.
void move_rows(const Array& from, Places sources, const Array& to, Places targets);

// Rows that stay next to each other.
struct Move {
    std::int64_t from;
    std::int64_t to;
    std::int64_t count;
};
class Moves {
public:
    void add(Move move);
    // As copy_rows does. Nothing moves from or to an array that has no memory.
    void apply(const Array& from, const Array& to) const;

private:
    std::vector<Move> all_;
};

// Sorts `order`, which holds positions in `keys`, by those keys. Equal ones keep their order.
void sort_stably(std::span<std::int64_t> order, const std::int64_t* keys);

template <class T> runtime::Bytes bytes_of(std::vector<T> elements) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(elements));
    return {owner, reinterpret_cast<std::byte*>(owner->data())};
}

// A vector of plain values, in memory that is reused and not cleared, and that tasks can share.
template <class T> class Buffer {
public:
    Buffer() = default;
    explicit Buffer(std::int64_t size) { resize(size); }

    void reserve(std::int64_t capacity) {
        if (capacity > capacity_) {
            capacity_ = std::max(capacity, 2 * capacity_);
            const auto old = std::exchange(bytes_, runtime::allocate(capacity_ * sizeof(T)));
            std::copy_n(reinterpret_cast<const T*>(old.get()), size_, begin());
        }
    }
    // New values are unset.
    void resize(std::int64_t size) {
        if (size > capacity_) {
            reserve(size);
        }
        size_ = size;
    }
    void push_back(T value) {
        resize(size_ + 1);
        end()[-1] = value;
    }

    std::int64_t size() const { return size_; }
    T* begin() const { return reinterpret_cast<T*>(bytes_.get()); }
    T* end() const { return begin() + size_; }
    T& operator[](std::int64_t i) const { return begin()[i]; }
    const runtime::Bytes& bytes() const { return bytes_; }
    // Shares its memory.
    Buffer slice(Span part) const {
        Buffer view;
        view.bytes_ = {bytes_, reinterpret_cast<std::byte*>(begin() + part.lo)};
        view.size_ = view.capacity_ = part.size();
        return view;
    }

private:
    runtime::Bytes bytes_;
    std::int64_t size_ = 0;
    std::int64_t capacity_ = 0;
};

// An array that grows at its end, and takes the type of the latest rows.
class ArrayBuilder {
public:
    void append(const Array& rows, std::int64_t count);
    // Adds unset rows, which can take those of `like`.
    void extend(const Array& like, std::int64_t count);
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
