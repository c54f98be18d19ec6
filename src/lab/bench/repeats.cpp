#include "src/lab/bench/repeats.hpp"

namespace windrow::lab::bench {

Timing Repeats::time(const std::function<void()>& action) const {
    action();
    std::vector<double> runs;
    double spent = 0;
    while (std::ssize(runs) < (spent < seconds ? most : least)) {
        spent += runs.emplace_back(seconds_of(action));
    }
    return Timing::of(std::move(runs));
}

} // namespace windrow::lab::bench
