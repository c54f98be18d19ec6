// A trace as a Gantt chart.
#pragma once

#include <span>

#include "src/runtime/schedule.hpp"

namespace windrow::lab {

// The lanes of lanes.hpp, with a worker's waits for data in a strip below its tasks. Where a lane
// has very many tasks, short neighbours share a bar, which bounds the size.
std::string gantt_svg(std::span<const runtime::Schedule> ranks);

} // namespace windrow::lab
