// Decides how one column is written, from the evidence of all files.
#pragma once

#include "src/io/evidence.hpp"

namespace windrow::io {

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
    Role role;
    std::string name;        // as it was asked for
    bool only_named = false; // a value that is not aggregated itself
    bool hidden = false;     // a key or the time, for which a copy goes to the output
    ColumnType type = {};
    bool negative = false;  // as in ValueType
    bool may_widen = false; // integers so far, in text that has not been read to its end
    bool nullable = false;  // integers that may have gaps
};

// Settles each file's notation, and the type that holds the column in all of them. `zone` is that
// of --tz. Throws a Failure where the files contradict each other.
void settle(InputColumn& column, std::vector<Witness>& files, const ReadOptions& options,
            const std::optional<Zone>& zone);

// Brings those that are durations to the longest unit that measures them all.
void share_duration_unit(const std::vector<Witness*>& columns, const Notice& notice);

} // namespace windrow::io
