// What the columns of an Arrow schema are to a query.
#pragma once

#include <windrow/arrow_abi.h>
#include <windrow/windrow.h>

#include "src/plan/measure.hpp"

namespace windrow::api {

// How the buffers of an Arrow array hold its values.
struct Storage {
    enum class Kind { nulls, bits, integers, naturals, floats, decimals, text, views };

    Kind kind;
    int bytes = 0; // of a value, or of an offset into text
};

struct ArrowColumn {
    engine::StreamColumn column; // as the query gets it
    std::size_t child = 0;
    Storage values = {};
    std::optional<Storage> indices = {}; // into a dictionary of the values
    int scale = 0;                       // of decimals
    bool rounds = false;                 // two of those may be read as one number

    // Of a time or a duration; 0 for other columns.
    std::int64_t unit_nanoseconds = 0;
    std::int64_t factor = 1; // from that unit to the query's
    bool dates = false;
    std::string zone = {}; // empty for wall times
    // Set if those are to become instants there. The rows' own time must then have only one
    // reading.
    std::optional<Zone> wall_zone = {};
    bool is_own_time = false;
    bool at = false; // it is of the other table
};

struct ArrowTable {
    std::vector<ArrowColumn> columns;         // those that can be read
    std::array<std::size_t, 2> children = {}; // of the input, and of the other table
};

// Gives `query` the unit and the zone of its times. `at` may be null. Throws a usage Failure.
ArrowTable read_schemas(const ArrowSchema& schema, const ArrowSchema* at,
                        const windrow_query& given, engine::Query& query);

// The format of times that follow `clock`.
std::string time_format(const engine::Timing& clock);

} // namespace windrow::api
