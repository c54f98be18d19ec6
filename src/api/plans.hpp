#pragma once

#include <deque>

#include "src/api/boundary.hpp"
#include "src/engine/plan.hpp"

struct windrow_plan {
    windrow::engine::Query query;
    std::vector<windrow::engine::Plan> columns;
    std::vector<windrow_field> inputs;
    std::vector<windrow_field> results;
    std::deque<std::string> names; // that the fields point to
};
