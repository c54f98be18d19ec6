// Turns the cells of one text column into numbers.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

// True for an empty cell and the usual markers, such as NA and null.
bool is_missing(std::string_view cell);

// Collects a column of the narrowest type that holds its cells, or of a forced type.
class NumberColumn {
public:
    NumberColumn(ValueType start, bool forced, std::int64_t capacity);

    // Returns false, and adds nothing, for a cell that is neither missing nor such a number.
    bool add(std::string_view cell);

    const Array& array() const { return array_; }
    ValueType type() const { return {array_.type, negative_}; }
    bool has_numbers() const { return rows_ > missing_; }

private:
    template <class T> bool add_as(std::string_view cell);
    bool add_otherwise(std::string_view cell);

    Array array_;
    bool negative_;
    bool forced_;
    std::int64_t capacity_;
    std::int64_t rows_ = 0;
    std::int64_t missing_ = 0;
};

// Continues "'cell' ..." for a cell that a NumberColumn refused.
std::string why_refused(std::string_view cell, std::optional<Type> forced);

} // namespace windrow::io
