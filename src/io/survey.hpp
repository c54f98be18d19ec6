// The one step that works out how a run's input is written, over all its files.
#pragma once

#include <map>
#include <set>

#include "src/io/input_files.hpp"
#include "src/io/time/timeline.hpp"

namespace windrow::io {

// Columns by name, or by position from 1.
struct Selection {
    std::vector<std::string> values = {};
    bool all_values = false; // instead, every numeric column that has no other role
    bool takes_text = false; // whether `values` may be text
    // More values or text, by the names that they must have: those that the first file has, unless
    // a value already has that name.
    std::vector<std::string> named = {};
    // Those of `named` that may be mere words, and so name only a column that is spelt just so.
    std::set<std::string> words = {};
    // Columns, each with a word that it is compared with; with none, if it is searched for one.
    std::multimap<std::string, std::optional<std::string>> tested = {};
    std::set<std::string> identifiers =
        {};                             // columns whose cells are only told apart, and passed on
    std::set<std::string> counted = {}; // those of which it only matters whether a cell is missing
    std::vector<std::string> keys = {};
    std::optional<std::string> time = {}; // or a date and a time of day, with a comma between them
    bool keep = false;                    // copies every column that is neither a key nor the time
    bool decodes_labels = false;          // even where Arrow's own could be passed on
    bool needs_values = true;             // `all_values` must find one
};

// The values, the keys, the time, the copies, and last the time of day. From Arrow `to_arrow`, the
// copies start with the keys and the time. `skipped` gets the columns that are no default values.
InputColumns choose(const Reader& reader, const Selection& selection, bool to_arrow,
                    std::vector<std::string>& skipped);

// Finds the same columns in a later file. With `copies`, all of its columns are wanted.
void find_again(Reader& reader, InputColumns& choices, bool copies, const Notice& notice);

struct TimeOptions {
    std::optional<Zone> zone;
    Ambiguous ambiguous = Ambiguous::infer;
    std::int64_t least_ticks_per_second = 1;
    bool within_days = false; // the query measures time in less than days
};

struct Survey {
    InputColumns columns;             // the values, the keys, the time and the copies
    std::optional<InputColumn> clock; // the time of day, if the time has only dates
    std::vector<std::pair<std::string, std::size_t>> manners; // each with its number of files
    bool rereadable = true;
    bool can_seek = true;
    std::vector<std::string> names; // of all columns of the first file
};

// Throws a Failure for what it can neither read nor decide.
Survey survey(InputFiles& files, const Selection& selection, const TimeOptions& times);

} // namespace windrow::io
