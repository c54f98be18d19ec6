// Works out from the start of a text file how it is laid out.
#pragma once

#include "src/io/reader.hpp"
#include "src/io/text/records.hpp"

namespace windrow::io {

struct Dialect {
    TextOptions options;
    Separator separator;
    std::vector<std::string> names;  // none if the sample has no rows
    std::vector<std::string> header; // its cells as they were written; none if there is no header
    // What lies before the data.
    std::size_t header_bytes = 0;
    std::int64_t header_lines = 0;
    bool has_data = false;          // if not, a longer sample may give another answer
    bool typed_start = false;       // the first column holds numbers or times
    bool totals_are_data = false;   // a row such as "Total,3" lies among the others
    std::string width_hint;         // for a row that does not have the header's width
    std::vector<TextError> remarks; // on lines that are left out, or perhaps should be
};

// `sample` is the start of the file, up to the end of a line. Throws TextError.
Dialect detect_dialect(std::string_view sample, const ReadOptions& options);

} // namespace windrow::io
