// Repeated wall-clock measurements.
#pragma once

#include <functional>
#include <vector>

namespace windrow::lab {

// In seconds.
struct Timing {
    double median = 0;
    double least = 0;
    double most = 0;

    // There must be at least one.
    static Timing of(std::vector<double> seconds);
};

double seconds_of(const std::function<void()>& action);

Timing time_repeats(int warm_ups, int repeats, const std::function<void()>& action);

} // namespace windrow::lab
