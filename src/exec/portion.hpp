// What a stream needs to do one part of a series' work, while other processes do the rest.
#pragma once

#include <vector>

#include "src/runtime/array.hpp"
#include "src/runtime/handle.hpp"

namespace windrow::engine {

// The stream is then given the rows that these outputs' windows hold, in order of time and without
// keys, and it finishes where those end.
struct Portion {
    std::int64_t first_row = 0; // the position in the series of the first row that it is given
    // Buckets over time count as their Grid does. Sessions have no end here, and begin with the
    // first row that may be the last of its session.
    Span outputs{INT64_MIN, INT64_MAX};
    std::int64_t start_time = 0; // of the first session, or of all expanding buckets
    bool skips = false;          // whether totals will stand in for some rows
};

// Stands in for whole blocks of rows, inside which no window starts or ends.
struct Totals {
    Span rows;
    std::vector<runtime::Handle> summaries; // one for each measure
};

} // namespace windrow::engine
