// How often a measurement is repeated.
#pragma once

#include <cstdint>

#include "src/lab/timing.hpp"

namespace windrow::lab::bench {

// Runs beyond the `least` stop once all have taken `seconds`, so slow work gets fewer.
struct Repeats {
    std::int64_t least = 1;
    std::int64_t most = 21;
    double seconds = 0;

    // Exactly `count` instead, unless that is 0.
    Repeats unless_fixed(std::int64_t count) const {
        return count > 0 ? Repeats{count, count} : *this;
    }

    // After one run that is not timed.
    Timing time(const std::function<void()>& action) const;
};

} // namespace windrow::lab::bench
