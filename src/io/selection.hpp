// Finds the columns that the user means among a file's.
#pragma once

#include "src/io/reader.hpp"

namespace windrow::io {

// Columns by name, or by position from 1.
struct Selection {
    std::vector<std::string> values;
    bool all_values = false; // instead, every numeric column that has no other role
    // More values, by the names that they must have, unless one already has that name.
    std::vector<std::string> named;
    std::vector<std::string> perhaps_named; // the same, for those that the first file has
    std::vector<std::string> keys;
    std::optional<std::string> time; // or a date and a time of day, with a comma between them
    bool keep = false;               // copies every column that is neither a key nor the time
};

// A column of the first file, and how to find it in the others.
struct Choice {
    std::size_t field;
    Role role;
    std::string name;   // for the output
    std::string sought; // a name or a position
    bool by_default = false;
    bool only_named = false;
};

// The values, the keys, the time, the copies, and last the time of day. From Arrow `to_arrow`, the
// copies start with the keys and the time. `skipped` gets the columns that are no default values.
std::vector<Choice> choose(const Reader& reader, const Selection& selection, bool to_arrow,
                           std::vector<std::string>& skipped);

// Points the choices to the same columns in a later file.
void find_again(const Reader& reader, std::vector<Choice>& choices, const Notice& notice);

} // namespace windrow::io
