#include "src/lab/sweep/ranking.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "src/lab/timing.hpp"

namespace windrow::lab::sweep {

// Mann and Whitney's statistic, in the normal approximation with a continuity correction.
bool can_be_told_apart(const std::vector<double>& a, const std::vector<double>& b) {
    double lead = 0;
    for (const double x : a) {
        for (const double y : b) {
            lead += x < y ? 0.5 : x > y ? -0.5 : 0;
        }
    }
    const auto spread =
        std::sqrt(static_cast<double>(a.size() * b.size() * (a.size() + b.size() + 1)) / 12);
    return std::abs(lead) - 0.5 > 1.96 * spread;
}

Rank rank_among(const std::vector<std::vector<double>>& figures, std::size_t own) {
    std::vector<std::pair<double, std::size_t>> order;
    order.reserve(figures.size());
    for (const std::vector<double>& list : figures) {
        order.emplace_back(Timing::of(list).median, order.size());
    }
    std::ranges::sort(order);
    Rank rank;
    std::vector<std::string> runs;
    std::size_t first = 1; // of a run of tied places
    for (std::size_t place = 1; place <= order.size(); ++place) {
        const std::size_t other = order[place - 1].second;
        rank.place = other == own ? place : rank.place;
        if (other == own || can_be_told_apart(figures[own], figures[other])) {
            first = place + 1;
        } else if (place == first) {
            runs.push_back(fmt::format("{}", place));
        } else {
            runs.back() = fmt::format("{}..{}", first, place);
        }
    }
    rank.tied_with = runs.empty() ? "none" : fmt::to_string(fmt::join(runs, ";"));
    return rank;
}

} // namespace windrow::lab::sweep
