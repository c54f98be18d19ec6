// Numbers the distinct keys of a table, in the order of their first appearance.
#pragma once

#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// Numbers distinct strings of bytes.
class Dictionary {
public:
    std::uint32_t code_of(std::string_view bytes);
    const Strings& entries() const { return entries_; }
    std::size_t bytes() const { return entries_.bytes() + slots_.size() * sizeof(Slot); }

private:
    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t count = 0; // the entry's code plus one; 0 in a free slot
    };

    void grow();

    Strings entries_;
    std::vector<Slot> slots_;
};

class Keys {
public:
    explicit Keys(std::size_t columns) : columns_(columns) {}

    // Finds the series of each row. A key column is text, integers or floats, and stays that.
    void identify(const Array* columns, std::span<std::uint32_t> series);

    // Without key columns there is one, also before the first row.
    std::int64_t count() const;
    std::size_t bytes() const;

    // A column for each key. Numbers come 64 bits wide.
    std::vector<Array> values_of(Places series) const;
    // For messages.
    std::string describe(std::int64_t series) const;

private:
    // An entry of `values` is empty for the missing key, and otherwise has a byte before the value.
    struct Column {
        Dictionary values;
        Dictionary pairs; // of the number that the columns before give, and this one's code
        Type type = Type::i64;
        bool text = false;
    };

    void encode(Column& column, const Array& array, std::span<std::uint32_t> codes);
    std::string_view entry(std::size_t column, std::uint32_t series) const;

    std::vector<Column> columns_;
};

} // namespace windrow::engine
