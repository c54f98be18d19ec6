// Finds the operator behind an aggregate's name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codelets/ops/job.hpp"

namespace windrow::codelets {

struct Aggregate {
    ops::Operator op;
    ops::Yields yields = ops::Yields::real;
    int offer = 0;
    ops::Parameters parameters; // those that do not depend on the query
    ops::Takes takes = ops::Takes::nothing;
    int fusable = -1;              // see Pass
    bool uses_positions = false;   // so that a row without a value changes the results too
    ops::Signature signature = {}; // of a user's operator, in place of `takes`
};

// With `precise`, a compensated operator is preferred where there is one.
std::optional<Aggregate> find_aggregate(std::string_view name, ops::Domain domain, bool precise);

// With what they take, as in corr:COL.
std::vector<std::string> aggregate_names();

} // namespace windrow::codelets
