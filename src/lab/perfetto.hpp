// A trace in Chrome's trace event format, which Perfetto reads.
#pragma once

#include <span>

#include "src/runtime/schedule.hpp"

namespace windrow::lab {

// Each rank is a process, and each worker a thread. Slices of one thread must not overlap, so a
// GPU's waits are another.
std::string perfetto_json(std::span<const runtime::Schedule> ranks);

} // namespace windrow::lab
