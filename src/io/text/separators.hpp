// Finds what separates the fields of a text file.
#pragma once

#include "src/io/text/table_start.hpp"

namespace windrow::io {

// The sample as it looks with one separator.
struct Reading {
    Separator separator;
    SampleRows rows;
    TableStart table;
};

// `given` is the separator, where that is known. Throws TextError.
Reading best_reading(std::string_view sample, std::optional<char> given,
                     const TextOptions& options);

} // namespace windrow::io
