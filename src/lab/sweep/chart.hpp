// The points of a sweep as a bar chart.
#pragma once

#include "src/lab/sweep/sweep.hpp"

namespace windrow::lab::sweep {

// One bar for each point, grouped by data, workers and rate. It shows throughput, or if every point
// is a stream with a rate, latency.
std::string chart_svg(const Design& design, const Findings& findings);

} // namespace windrow::lab::sweep
