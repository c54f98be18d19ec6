// Repeated wall-clock measurements.
#pragma once

#include <cstdint>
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

inline double gigabytes_per_second(std::int64_t bytes, double seconds) {
    return static_cast<double>(bytes) / seconds / 1e9;
}

} // namespace windrow::lab
