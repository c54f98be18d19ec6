// The kernels of the group, order and place stages, for a table that one device holds whole. Its
// rows are grouped by sorting them, and the result is a permutation and each series' offset.
#pragma once

#include <span>

#include "codelets/missing.hpp"

namespace windrow::ops::table {

// CUB counts in an int.
constexpr std::int64_t most_rows = INT32_MAX;

// The scratch memory that a kernel over this many rows needs, unless it says otherwise.
constexpr std::size_t primitive_scratch(std::int64_t rows) { return (rows / 256 + 4096) * 256; }

// Two keys of a column are the same if both are missing, or their words are equal.
struct KeyWord {
    std::uint64_t word;
    bool present;
};

template <class T> WINDROW_INLINE KeyWord key_word(T value, bool valid) {
    // NOLINTNEXTLINE(misc-redundant-expression): NaN is missing
    return {widen<Domain::integer>(value + T{0}), valid && value == value}; // -0 is 0
}

struct KeyAt {
    const Piece& column;
    std::int64_t row;

    template <class T> WINDROW_INLINE KeyWord operator()(T /*type*/) const {
        return key_word(static_cast<const T*>(column.values)[row],
                        column.valid == nullptr || column.valid[row] != 0);
    }
};

WINDROW_INLINE KeyWord key_at(const Piece& column, std::int64_t row) {
    return visit(column.type, KeyAt{column, row});
}

// What the words of a key column, or the times, are like.
struct Extent {
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
    bool gaps = false;
    bool steps_back = false;

    WINDROW_INLINE Extent operator+(const Extent& other) const {
        return {lesser(least, other.least), greater(most, other.most), gaps || other.gaps,
                steps_back || other.steps_back};
    }
};

void survey(const Piece& column, Extent* extent, Device device);

struct SortColumn {
    Piece values;
    Extent extent;
};

// The series of the rows in a permutation. Each array has room for one more than the rows.
struct Grouping {
    std::int64_t* series = nullptr; // of each place
    std::int64_t* offsets = nullptr;
    std::int64_t* first_numbers = nullptr; // of each series' first row in the input
};

// Writes the stable permutation that sorts `rows` rows by the first column, then by the second, and
// so on. With `keys`, that many of the first columns make the series.
void sort_rows(std::span<const SortColumn> columns, std::size_t keys, std::int64_t rows,
               std::int64_t* permutation, const Grouping& grouping, Device device);
constexpr std::size_t sort_scratch(std::int64_t rows) {
    return primitive_scratch(rows) + 3 * (rows + 32) * sizeof(std::int64_t);
}

// `inverse[permutation[i]]` is i.
void invert(const std::int64_t* permutation, std::int64_t rows, std::int64_t* inverse,
            Device device);

// Element 0 of the arrays is row `rows.lo`.
struct Target {
    void* values;
    std::uint8_t* valid; // optional
    Span rows;
};

// Row i of `to` is row `sources[i]` of `from`, or without `sources` row i. From `count` on, rows
// are missing, and so are flagged ones even if `to` has no flags. Both are of one type.
void gather(const Piece& from, const std::int64_t* sources, std::int64_t count, const Target& to,
            Device device);

// The same for a key, as results show it: 64 bits wide, and 0 for -0. `to` has validity bytes.
void gather_keys(const Piece& from, const std::int64_t* sources, const Target& to, Device device);

// `words[i]` is `first + i * step`.
void fill_steps(std::int64_t* words, std::int64_t count, std::int64_t first, std::int64_t step,
                Device device);

} // namespace windrow::ops::table
