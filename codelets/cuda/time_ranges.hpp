// The bounds of one series whose rolling time windows all reach equally far, tuned for a GPU.
#pragma once

#include "codelets/ops/job.hpp"

namespace windrow::ops {

// The window of a row at time t holds the times from t + reach.lo up to, but not, t + reach.hi.
struct TimeSearch {
    const std::int64_t* times = nullptr;
    std::int64_t rows = 0;
    Span reach;
    ListedRange* ranges = nullptr;
};

// Times must be in order. They and the reach must be nearer to 0 than this.
constexpr std::int64_t farthest_time = std::int64_t{1} << 62;
constexpr std::int64_t most_searched_rows = std::int64_t{1} << 30;

void search_on_cuda(const TimeSearch& search, Device device);

} // namespace windrow::ops
