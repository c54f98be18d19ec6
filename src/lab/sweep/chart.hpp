// The points of a sweep as a bar chart.
#pragma once

#include "src/lab/sweep/sweep.hpp"

namespace windrow::lab::sweep {

// One bar for each point, of which there must be one, grouped by data and workers.
std::string chart_svg(const Workload& workload, const Design& design,
                      const std::vector<Point>& points);

} // namespace windrow::lab::sweep
