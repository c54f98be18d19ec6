// A query bound to typed columns. What runs it decides nothing more about the query.
#pragma once

#include "src/plan/then.hpp"

namespace windrow::engine {

struct Plan {
    Query query;
    Columns columns;
    // In the order of their results. Each is bound to its columns' types, and then to every wider
    // set of types that they may yet take.
    std::vector<std::vector<Measure>> measures = {};
    Then then = {};
    std::vector<ResultKind> results = {}; // those of each measure in turn, and then those of `then`

    bool needs_rows = false; // as Query::needs_rows
    bool names_rows = false; // a result or an error has the number of an input row
    bool ranks = false;      // an aggregate needs each rolling window's own row

    // A batch has the value columns, then the keys, then the time.
    std::size_t key_column(std::size_t key) const { return columns.size() + key; }
    std::size_t time_column() const { return columns.size() + query.keys; }
    bool rolls() const { return query.window.shape == Shape::rolling; }
};
using SharedPlan = std::shared_ptr<const Plan>;

// Throws a usage Failure for a bad query.
SharedPlan bind_query(Query query, Columns columns);

} // namespace windrow::engine
