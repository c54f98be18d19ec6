#include "src/lab/timing.hpp"

#include <algorithm>
#include <chrono>

namespace windrow::lab {

Timing Timing::of(std::vector<double> seconds) {
    std::sort(seconds.begin(), seconds.end());
    const std::size_t count = seconds.size();
    return {(seconds.at((count - 1) / 2) + seconds.at(count / 2)) / 2, seconds.front(),
            seconds.back()};
}

double seconds_of(const std::function<void()>& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace windrow::lab
