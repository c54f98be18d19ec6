// Whether a GPU is worth its start-up for rows that come from a file.
#pragma once

#include "src/plan/query.hpp"

namespace windrow::engine {

// `values` counts the rows of every column, with keys and times.
bool gpu_pays(const Query& query, std::int64_t values, int cores);

} // namespace windrow::engine
