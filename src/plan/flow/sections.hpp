// Cuts a Flow into the sections that compute it.
#pragma once

#include "src/plan/flow/flow.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// Gives `plan` its sections, keys, texts and results.
void add_sections(Flow flow, Plan& plan);

} // namespace windrow::engine
