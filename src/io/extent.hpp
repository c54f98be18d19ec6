// What is known of some rows without reading them.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace windrow::io {

// No value of a column lies outside those of these bounds that are given.
struct Extent {
    using Numbers = std::pair<long double, long double>;

    bool empty = false; // all are missing
    std::optional<Numbers> numbers = {};
    std::optional<std::pair<std::string, std::string>> texts = {};
    std::optional<Numbers> times = {}; // in nanoseconds since 1970
    bool on_wall = false;              // as Origin::wall
    bool zoned = false;                // the file states a zone, in which other times may be meant
};

// Null if there is no column of that name.
using ExtentOf = std::function<std::optional<Extent>(const std::string& name)>;
// Whether any of those rows could be of use. Several threads may call it at once.
using RowTest = std::function<bool(const ExtentOf&)>;

} // namespace windrow::io
