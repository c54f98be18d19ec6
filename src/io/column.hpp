// What the elements of a column stand for, from a reader through to a writer.
#pragma once

#include <optional>

#include "src/runtime/array.hpp"
#include "src/runtime/zone.hpp"

namespace windrow::io {

enum class Kind {
    number,
    text, // u32 positions in the array's `strings`, which are UTF-8
    time, // i64 ticks since 1970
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
};

struct ColumnType {
    Kind kind = Kind::number;
    Type type = Type::f64;
    TimeStyle time = {};
};

} // namespace windrow::io
