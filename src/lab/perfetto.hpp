// A trace in Chrome's trace event format, which Perfetto reads.
#pragma once

#include "src/runtime/schedule.hpp"

namespace windrow::lab {

// Each worker is a thread. Slices of one thread must not overlap, so a GPU's waits are another.
std::string perfetto_json(const runtime::Schedule& schedule);

} // namespace windrow::lab
