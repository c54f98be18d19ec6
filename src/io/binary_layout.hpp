// Where the values of a binary table lie, and how they are encoded.
#pragma once

#include <string>
#include <vector>

#include "src/runtime/array.hpp"

namespace windrow::io {

// An element as NumPy describes it.
struct Element {
    char kind = 'f'; // b(ool), i(nt), u(nsigned), f(loat); anything else is not a number
    std::int64_t size = 8;
    bool big_endian = false;

    static Element of(Type type);
    // The narrowest of our types that holds every such element.
    std::optional<Type> type() const;
    // Such as "<f8".
    std::string description() const;
};

struct BinaryField {
    std::string name;
    Element element;
    std::int64_t offset = 0; // within a record
};

struct BinaryLayout {
    std::vector<BinaryField> fields;
    std::int64_t record_bytes = 0;
    std::optional<std::int64_t> rows; // unknown for a raw pipe
    // Each field's values lie together, from `offset * rows`, instead of record by record.
    bool by_column = false;
};

// Decodes `rows` elements that lie `stride` bytes apart.
Array decode(const Element& element, const std::byte* first, std::int64_t stride,
             std::int64_t rows);

} // namespace windrow::io
