// What the elements of a column stand for, from a reader through to a writer.
#pragma once

#include <optional>

#include "src/core/zone.hpp"
#include "src/runtime/array.hpp"

namespace windrow::io {

enum class Kind {
    number,
    text,  // u32 positions in the array's `strings`, which are UTF-8
    time,  // i64 ticks since 1970
    arrow, // u32 positions in an Arrow array, which the Arrow module has put behind `strings`
};

// What the ticks of a time count from.
enum class Origin {
    wall,   // a clock in some zone: the input gave no offset
    offset, // UTC, as the input gave offsets or a zone
    epoch,  // UTC, as the input gave plain numbers
};

struct TimeStyle {
    std::int64_t ticks_per_second = nanoseconds_per_second; // 1, 10^3, 10^6 or 10^9
    Origin origin = Origin::wall;
    // For writers: the ticks count from UTC, and are shown in this zone.
    std::optional<Zone> zone = {};
    bool dates = false; // the input has days, and no times of day
};

// A column's type as Arrow knows it.
struct ArrowType {
    std::string spelling;
    std::shared_ptr<const void> field; // an arrow::Field
};

struct ColumnType {
    Kind kind = Kind::number;
    Type type = Type::f64;
    TimeStyle time = {};
    ArrowType arrow = {};
    bool is_json = false; // its text is values as JSON writes them
};

// The narrowest type that holds a column's values, as far as they are known.
struct ValueType {
    Type type = Type::i64;
    bool negative = false; // there may be a value below zero, which rules out u64

    static ValueType all_of(Type type) { return {type, !ops::is_unsigned(type)}; }
    // The narrowest type for the values of both.
    ValueType joined(ValueType other) const {
        const bool signs = negative || other.negative;
        const bool huge = type == Type::u64 || other.type == Type::u64;
        const bool real = ops::is_float(type) || ops::is_float(other.type) || (huge && signs);
        return {type == other.type ? type : real ? Type::f64 : huge ? Type::u64 : Type::i64, signs};
    }
};

// What a column is read for.
enum class Role {
    value, // numbers
    time,  // times, of which none may be missing
    clock, // the same, for times of day: ticks since midnight
    // Text with each distinct key once in a batch's strings, or numbers or times where the format
    // has types. A missing key has validity 0.
    key,
    copy, // whatever it holds, to be written out again
};

constexpr bool is_timed(Role role) { return role == Role::time || role == Role::clock; }

constexpr std::size_t longest_number = 24; // in print: "-2.2250738585072014e-308"

inline bool is_present(const Array& column, std::int64_t row) {
    return !column.valid || column.validity()[row] != 0;
}

// For a row that is present.
inline std::string_view text_at(const Array& column, std::int64_t row) {
    return (*column.strings)[column.as<std::uint32_t>()[row]];
}

} // namespace windrow::io
