// Where the values of a binary table lie, and how they are encoded.
#pragma once

#include <string>
#include <vector>

#include "src/io/typed/table.hpp"

namespace windrow::io {

// An element as NumPy describes it.
struct Element {
    // b(ool), i(nt), u(nsigned), f(loat), M for a time, m for a duration, S for bytes and U for
    // code points. There are others, which cannot be decoded.
    char kind = 'f';
    std::int64_t size = 8;
    bool big_endian = false;
    std::string unit = {}; // of a time or a duration, such as "ns" or "15m"

    static Element of(Type type);
    static Element of(const TimeStyle& time);
    // For a number, the narrowest of our types that holds every such element.
    std::optional<Type> type() const;
    // Such as "<f8".
    std::string description() const;

    bool operator==(const Element&) const = default;
};

struct BinaryField {
    std::string name;
    Element element;
    std::int64_t offset = 0; // within a record

    bool operator==(const BinaryField&) const = default;
};

struct BinaryLayout {
    std::vector<BinaryField> fields;
    std::int64_t record_bytes = 0;
    std::optional<std::int64_t> rows; // unknown for a raw pipe
    // Each field's values lie together, from `offset * rows`, instead of record by record.
    bool by_column = false;
};

StoredField stored_field(const BinaryField& field);

// Decodes `rows` elements that lie `stride` bytes apart, for a field that has a type. NaT and empty
// text are missing.
Array decode(const Element& element, const std::byte* first, std::int64_t stride,
             std::int64_t rows);

// The reverse, for little-endian elements of the array's own type, and for text that fits. A
// missing value becomes NaN, NaT or no text.
void encode(const Element& element, const Array& from, std::int64_t rows, char* first,
            std::int64_t stride);

// The length of the longest text in a column, in code points.
std::int64_t most_characters(const Array& text, std::int64_t rows);

} // namespace windrow::io
