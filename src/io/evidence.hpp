// What a column's cells show about how it is written, and how that of all files is settled.
#pragma once

#include <array>

#include "src/io/notation.hpp"

namespace windrow::io {

// What a cell with a decimal mark is worth as evidence: 2,3 may be a list, and 1,002.5 is certain.
enum class Weight { none, list, likely, certain };

struct NumberEvidence {
    bool any = false;
    std::array<ValueType, 2> types = {}; // if the decimal mark is a point, and if it is a comma
    char mark = 0;                       // of the first cell that allows only one
    Weight weight = Weight::none;        // of the cells that have that mark
    std::string open = {};               // the signs in cells such as 1.234, which allow both
    bool padded = false;                 // one of those ends in 0
    bool whole = false;                  // a cell other than 0 has neither sign
    bool ungrouped = false;              // even one of four digits
    std::string unit = {};
    bool bare = false; // a cell other than 0 has no unit
    // What a copy would lose as a number.
    bool decorated = false; // 007, +49, (5) or a unit
    bool grouped = false;
    bool long_integer = false; // of more digits than a float has
    // The first cell that is no number, and why. Nothing after it has been seen.
    std::string word = {};
    bool broken = false; // that cell is no word either: ***, #DIV/0!, or digits in another encoding
    bool may_be_words = false; // some are JSON's strings or truth values, or are passed over as bad

    ValueType type(char decimal) const { return types.at(decimal == ',' ? 1 : 0); }
    bool lose_as_numbers(char decimal) const;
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
    int offset = 0;
    bool offsets_differ = false;
    bool has_clock = false;
    bool has_colon = false;
    bool past_midnight = false;
    bool far = false;          // from 1970, beyond the reach of nanoseconds
    bool fine = false;         // finer than microseconds
    bool misfit = false;       // a cell would lose something as a time like the first
    bool only_versions = true; // all are like 1.2.30
    bool only_ranges = true;   // all are like 08:00-09:00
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
    Weight points = Weight::none; // in its columns of fractions, other than keys
    Weight commas = Weight::none;
    bool own_output = false; // whose copies may have another mark than its results
};

// Why some of a column's rows have not been seen.
enum class Unseen { none, not_needed, to_come };

struct Evidence {
    Surroundings around = {};
    // From a format with types.
    std::optional<ColumnType> stored = {};
    std::string zone = {};
    std::int64_t duration_unit = 0; // in nanoseconds; below 0 for one that has no such length

    // From text.
    NumberEvidence numbers = {};
    TimeEvidence times = {};
    Unseen unseen = Unseen::none;
    bool verbatim = false; // it is a copy from JSON to JSON

    bool nullable = true;
    std::string not_numeric = {}; // why it cannot be aggregated; empty if it can
    bool no_times = false;        // its first rows are words or numbers
    bool nested = false;          // nor can it be text: a cell holds several values

    void add(const Evidence& later) {
        numbers.add(later.numbers);
        times.add(later.times);
    }
};

// What the options say of a column.
Notation told_notation(Role role, const ReadOptions& options);

// Whether more of a file's rows could still change the column's notation.
bool is_open(const Evidence& evidence, const Request& told);

// Fills in the decimal mark and the order of dates where they are open and `evidence` tells.
void complete(Notation& notation, const Evidence& evidence);

// One file's part in a column.
struct Witness {
    std::string file;
    Evidence evidence;
    Request request; // whose notation is as told, and then as settled
};

// A column of all files together.
struct InputColumn {
    std::size_t field; // in the first file
    Role role;
    std::string name;   // for the output
    std::string sought; // in each file: a name or a position
    bool by_default = false;
    bool only_named = false;   // a value that is not aggregated itself
    std::string why_text = {}; // a value that is read as a key is, since it is not numeric
    std::vector<Witness> files = {};

    Role read_as() const { return why_text.empty() ? role : Role::key; }

    // These are settled from the files.
    bool hidden = false; // a key or the time, for which a copy goes to the output
    ColumnType type = {};
    bool negative = false;  // as in ValueType
    bool may_widen = false; // integers so far, in text that has not been read to its end
    bool nullable = false;  // integers that may have gaps
};
using InputColumns = std::vector<InputColumn>;

// Settles each file's notation, and the type that holds the column in all of them. `zone` is that
// of --tz. Throws a Failure where the files contradict each other.
void settle(InputColumn& column, const ReadOptions& options, const std::optional<Zone>& zone);

// Brings those that are durations to the longest unit that measures them all.
void share_duration_unit(const std::vector<Witness*>& columns, const Notice& notice);

} // namespace windrow::io
