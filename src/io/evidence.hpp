// What a column's cells show about how it is written. Gathering decides nothing: settle.hpp does.
#pragma once

#include <array>

#include "src/io/notation.hpp"

namespace windrow::io {

struct NumberEvidence {
    bool any = false;
    std::array<ValueType, 2> types = {}; // if the decimal mark is a point, and if it is a comma
    char mark = 0;                       // of the first cell that allows only one
    bool fraction = false;               // such a cell has the mark itself
    bool both_marks = false;             // as in 1,002.5
    std::string open = {};               // the signs in cells such as 1.234, which allow both
    bool padded = false;                 // one of those ends in 0
    bool whole = false;                  // a cell other than 0 has neither sign
    std::string unit = {};
    bool bare = false; // a cell other than 0 has no unit
    // What a copy would lose as a number.
    bool decorated = false; // 007, +49, (5) or a unit
    bool grouped = false;
    bool long_integer = false; // of more digits than a float has
    // The first cell that is no number, and why. Nothing after it has been seen.
    std::string word = {};
    bool broken = false; // that cell is no word either: ***, #DIV/0!, or digits in another encoding

    ValueType type(char decimal) const { return types.at(decimal == ',' ? 1 : 0); }
    void see(std::string_view cell, const Notation& told, const TextOptions& options);
    void add(const NumberEvidence& later);
};

struct TimeEvidence {
    // The dates such as 01/02/03, under one DateOrder.
    struct Dates {
        bool ruled_out = false;
        std::int64_t first = 0; // in days
        std::int64_t last = 0;
        std::int64_t travel = 0; // the sum of the distances between neighbours
    };

    std::optional<Origin> origin = {}; // of the first time
    bool has_clock = false;
    bool past_midnight = false;
    bool far = false;          // from 1970, beyond the reach of nanoseconds
    bool fine = false;         // finer than microseconds
    bool misfit = false;       // a cell would lose something as a time like the first
    bool only_versions = true; // all are like 1.2.30
    bool unordered = false;    // there are `dates`
    bool dotted = false;
    std::array<Dates, 3> dates = {};
    std::optional<DateOrder> shown = {}; // by the first date that tells the day from the month

    void see(std::string_view cell, const Request& told, const TextOptions& options);
    void add(const TimeEvidence& later);
};

// What the rest of a text file says about a column's decimal mark.
struct Surroundings {
    char separator = 0;
    char neighbours_mark = 0; // if its columns of fractions agree on one
    bool neighbours_sure = false;
};

struct Evidence {
    Surroundings around = {};
    // From a format with types.
    std::optional<ColumnType> stored = {};
    std::string zone = {};
    std::int64_t duration_unit = 0; // in nanoseconds; below 0 for one that has no such length

    // From text.
    NumberEvidence numbers = {};
    TimeEvidence times = {};
    // Why some rows have not been seen.
    enum class Unseen { none, not_needed, guessed, to_come } unseen = Unseen::none;

    bool nullable = true;
    std::string not_numeric = {};

    void see(std::string_view cell, const Request& told, const TextOptions& options);
    void add(const Evidence& later) {
        numbers.add(later.numbers);
        times.add(later.times);
    }
};

} // namespace windrow::io
