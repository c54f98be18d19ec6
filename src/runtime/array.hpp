// Columns in host memory, as they pass between readers, the engine and writers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codelets/ops/type_names.hpp"
#include "src/runtime/memory.hpp"

namespace windrow {

using ops::name_of;
using ops::Span;
using ops::Type;

std::optional<Type> type_named(std::string_view name);

// The names of columns that have none.
std::string default_name(std::size_t index, std::size_t count);

// Pieces of text, back to back. A file format may derive from it to carry values of its own.
class Strings {
public:
    virtual ~Strings() = default;

    std::uint32_t size() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
    virtual std::size_t bytes() const {
        return text_.size() + starts_.size() * sizeof(std::size_t);
    }

    // Such values, as bytes that the format can read in another process.
    virtual std::string carried() const { return {}; }

    std::string_view operator[](std::uint32_t i) const {
        return {text_.data() + starts_[i], starts_[i + 1] - starts_[i]};
    }

    // Returns its position.
    std::uint32_t add(std::string_view text) {
        starts_.push_back(text_.append(text).size());
        return size() - 1;
    }

private:
    std::string text_;
    std::vector<std::size_t> starts_{0};
};

// Copies of an Array share its memory. Its length is kept by whoever holds it.
struct Array {
    Type type = Type::f64;
    runtime::Bytes values;
    runtime::Bytes valid; // null, or one byte per row: zero for missing
    // Set in a column of text, whose values are u32 positions in it.
    std::shared_ptr<const Strings> strings = {};

    WINDROW_FOR_MODULES static Array allocate(Type type, std::int64_t rows,
                                              bool with_validity = false);

    // Of memory that it does not own.
    static Array borrow(Type type, const void* values, const void* valid);

    template <class T> T* as() const { return reinterpret_cast<T*>(values.get()); }
    std::uint8_t* validity() const { return reinterpret_cast<std::uint8_t*>(valid.get()); }

    // The same memory, from `row` on.
    Array from(std::int64_t row) const;

    // Gives an array of `capacity` rows validity bytes if it has none, with `rows` rows present.
    void add_validity(std::int64_t rows, std::int64_t capacity);
};

// Copies `rows` rows, converting them to the type of `to`. When `from` has validity bytes, `to`
// must have them or be a float array, which gets NaN for a missing row.
void copy_rows(const Array& from, std::int64_t rows, const Array& to);
// The same, from row `first` on to row `place` on.
void copy_rows(const Array& from, std::int64_t first, std::int64_t rows, const Array& to,
               std::int64_t place);

// `array` itself if it is of `type`, else a converted copy.
Array converted(const Array& array, std::int64_t rows, Type type);

struct Batch {
    std::int64_t rows = 0;
    std::vector<Array> columns;
};

std::int64_t count_rows(const std::vector<Batch>& batches);
// The memory that a batch takes.
std::int64_t bytes_in(const Batch& batch);

} // namespace windrow
