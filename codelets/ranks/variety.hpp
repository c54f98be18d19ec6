// distinct and mad, which need all of a window's rows, and run on the cores.
#pragma once

#include "../ops/job.hpp"

namespace windrow::ops {

constexpr int distinct_offer = 0;
constexpr int mad_offer = 1;

Operator variety(Domain domain);

} // namespace windrow::ops
