// Finds the rows of rolling time windows on the GPU.
#pragma once

#include "codelets/ops/job.hpp"

namespace windrow::ops {

// The window of a row at time t holds the times from t + reach.lo up to, but not, t + reach.hi.
struct TimeSearch {
    const std::int64_t* times = nullptr;
    std::int64_t rows = 0;
    Span reach;
    ListedRange* ranges = nullptr;
    // Lowered to the first row whose time is before that of the row above, or too near the limits
    // of 64 bits. The ranges then mean nothing.
    std::uint64_t* disorder = nullptr;
};

// With times and reaches nearer to 0 than this, their sums cannot overflow.
constexpr std::int64_t farthest_time = std::int64_t{1} << 62;

void search_on_cuda(const TimeSearch& search, Device device);

} // namespace windrow::ops
