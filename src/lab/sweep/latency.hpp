// How long a stream's results take, from the arrival of the rows that complete their windows.
#pragma once

#include <cstdint>
#include <vector>

namespace windrow::lab::sweep {

// Times are in seconds since the stream began. Row r arrives at (r + 1) / rate.
class Latencies {
public:
    explicit Latencies(std::int64_t rate) : rate_(static_cast<double>(rate)) {}

    std::int64_t arrived_by(double time) const { return static_cast<std::int64_t>(time * rate_); }
    double arrival_of(std::int64_t row) const { return static_cast<double>(row + 1) / rate_; }

    void deliver(std::int64_t results, double time);
    // The results since the last call are due to the rows from `first` to before `end`, evenly. One
    // that has several rows to itself counts from the earliest.
    void settle(std::int64_t first, std::int64_t end);

    // What that share of the results did not exceed; 0 without results.
    double quantile(double share) const;

private:
    // Their latencies are evenly spread.
    struct Delivery {
        double results;
        double least;
        double most;
    };

    double rate_;
    std::vector<Delivery> deliveries_;
    std::size_t settled_ = 0;
};

} // namespace windrow::lab::sweep
