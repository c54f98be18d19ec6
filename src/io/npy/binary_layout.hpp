// Where the values of a binary table lie, and how they are encoded.
#pragma once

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
    // The type whose arrays hold such elements just as they are.
    std::optional<Type> native() const;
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
    std::int64_t stride = 0;          // the bytes of a record
    std::optional<std::int64_t> rows; // unknown for a raw pipe
    // Each field's values lie together, from `offset * rows`, instead of record by record.
    bool by_column = false;
    std::int64_t start = 0; // of the records in the file

    std::int64_t offset(std::int64_t row) const { return start + row * stride; }
    void add(const std::string& name, const Element& element) {
        fields.push_back({name, element, stride});
        stride += element.size;
    }
};

StoredField stored_field(const BinaryField& field);

// Decodes `rows` elements that lie `stride` bytes apart, for a field that has a type. NaT and empty
// text are missing.
Array decode(const Element& element, const void* from, std::int64_t stride, std::int64_t rows);

constexpr std::string_view npy_magic = "\x93NUMPY";

// Consumes the header. Throws a data Failure if it is damaged or describes no table.
BinaryLayout read_npy_header(Source& source);

// An NPY file, or else little-endian values of the type `raw`, and nothing else.
std::unique_ptr<Table> binary_table(Source source, std::optional<Type> raw = {});

// A header for a plain array if there is one field, else for a structured one. Its length does not
// depend on the number of rows or on the fields' kinds.
std::string npy_header(const std::vector<BinaryField>& fields, std::int64_t rows);

} // namespace windrow::io
