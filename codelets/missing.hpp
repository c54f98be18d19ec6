// Marks results as missing, where they were not computed or cannot be trusted.
#pragma once

#include <algorithm>

#include "codelets/formula/program.hpp"

namespace windrow::ops {

// Consecutive results of one column.
struct ResultRows {
    std::uint64_t* values = nullptr;
    std::uint8_t* valid = nullptr; // optional
    std::int64_t count = 0;
    Type type = Type::f64;

    WINDROW_INLINE std::uint64_t missing() const {
        return type == Type::f64 ? nan_bits : type == Type::f32 ? 0x7fc00000 : 0;
    }
};

inline void make_missing(const ResultRows& rows) {
    std::fill_n(rows.values, rows.count, rows.missing());
    std::fill_n(rows.valid, rows.valid != nullptr ? rows.count : 0, 0);
}

// Does nothing if `fault` is given, and holds `no_fault` when the stream gets there.
void make_missing_on_cuda(const ResultRows& rows, const std::uint64_t* fault, Device device);

} // namespace windrow::ops
