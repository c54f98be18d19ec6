// A trace as a graph for Graphviz.
#pragma once

#include <span>

#include "src/runtime/schedule.hpp"

namespace windrow::lab {

// A box for each task, and an edge from each that it had to wait for. Where a thread or a callback
// waited for several, their edges meet in a point.
std::string graph_dot(std::span<const runtime::Schedule> ranks);

} // namespace windrow::lab
