// Exact medians, quantiles and ranks. docs/quantiles.md describes the methods.
#pragma once

#include "../ops/job.hpp"

namespace windrow::ops {

// Its offers are count_offer, rank_offer and the quantiles up to whole_quantile.
Operator order_statistics(Domain domain);

} // namespace windrow::ops
