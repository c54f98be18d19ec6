// Notes each copy that StarPU has SimGrid simulate.
#pragma once

#include "src/runtime/schedule.hpp"

namespace windrow::sim {

// Those that have ended.
std::vector<runtime::Transfer>& transfers();

} // namespace windrow::sim
