// Finds the columns that the user means among a file's.
#pragma once

#include "src/io/reader.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::io {

using Notice = std::function<void(const std::string&)>;

// Columns by name, or by position from 1.
struct Selection {
    std::vector<std::string> values; // none: every numeric column that has no other role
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
};

// The values, the keys, the time and the copies. `notice` hears of columns that are skipped.
std::vector<Choice> choose(Reader& reader, const Selection& selection, const Notice& notice);

// The same columns in a later file.
std::vector<Request> find_again(const Reader& reader, const std::vector<Choice>& choices,
                                const Notice& notice);

} // namespace windrow::io
