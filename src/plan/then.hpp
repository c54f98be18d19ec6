// Columns that are computed from a query's results and, for a rolling window, each row's inputs.
#pragma once

#include "codelets/formula/formula.hpp"
#include "src/plan/measure.hpp"

namespace windrow::engine {

struct Then {
    std::vector<std::size_t> passed = {};                  // the input columns that are used
    std::vector<std::string> names = {};                   // of those, and of all results
    std::vector<std::vector<Definition>> definitions = {}; // each after those that it may use
    bool can_fault = false;

    // Of column `index`, over an array for each of the names before its own. A later name hides an
    // earlier one. The arrays need only their types until it is run.
    ops::Formula formula(std::size_t index, const std::vector<Array>& arrays,
                         std::int64_t rows) const;
};

// Adds its columns to the `results` of the aggregates. Throws a usage Failure.
Then bind_then(const Query& query, const Columns& columns, std::vector<ResultKind>& results);

} // namespace windrow::engine
