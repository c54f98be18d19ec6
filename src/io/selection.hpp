// Finds the columns that the user means among a file's.
#pragma once

#include "src/io/reader.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::io {

using Notice = std::function<void(const std::string&)>;

// Columns by name, or by position from 1.
struct Selection {
    std::vector<std::string> values;
    bool all_values = false; // instead, every numeric column that has no other role
    // More values, by the names that they must have, unless one already has that name.
    std::vector<std::string> named;
    std::vector<std::string> perhaps_named; // the same, for those that the first file has
    std::vector<std::string> keys;
    std::optional<std::string> time;
    bool keep = false; // copies every column that is neither a key nor the time
};

// A column of the first file, and how to find it in the others.
struct Choice {
    Request request;
    std::string name;   // for the output
    std::string sought; // a name or a position
    bool by_default = false;
    bool only_named = false;
};

// The values, the keys, the time and the copies. `notice` hears of columns that are skipped.
std::vector<Choice> choose(Reader& reader, const Selection& selection, const Notice& notice);

// The same columns in a later file.
std::vector<Request> find_again(const Reader& reader, const std::vector<Choice>& choices,
                                const Notice& notice);

} // namespace windrow::io
