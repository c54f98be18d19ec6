#include "src/lab/sweep/latency.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace windrow::lab::sweep {

void Latencies::deliver(std::int64_t results, double time) {
    if (results > 0) {
        deliveries_.push_back({static_cast<double>(results), time, time});
    }
}

void Latencies::settle(std::int64_t first, std::int64_t end) {
    const auto fresh = std::span(deliveries_).subspan(std::exchange(settled_, deliveries_.size()));
    double results = 0;
    for (const Delivery& delivery : fresh) {
        results += delivery.results;
    }
    const auto arrival_for = [&](double result) {
        return arrival_of(
            first + static_cast<std::int64_t>(result * static_cast<double>(end - first) / results));
    };
    double before = 0;
    for (Delivery& delivery : fresh) {
        delivery.most -= arrival_for(before);
        delivery.least -= arrival_for((before += delivery.results) - 1);
    }
}

double Latencies::quantile(double share) const {
    double low = 0;
    double high = 0;
    double results = 0;
    for (const Delivery& delivery : deliveries_) {
        high = std::max(high, delivery.most);
        results += delivery.results;
    }
    while (high - low > 1e-8) {
        const double middle = (low + high) / 2;
        double within = 0;
        for (const auto& [count, least, most] : deliveries_) {
            within += middle >= most    ? count
                      : middle <= least ? 0
                                        : count * (middle - least) / (most - least);
        }
        (within >= share * results ? high : low) = middle;
    }
    return high;
}

} // namespace windrow::lab::sweep
