// Orders the points of a sweep, and says which of them chance could have swapped.
#pragma once

#include <string>
#include <vector>

namespace windrow::lab::sweep {

// By a two-sided rank-sum test at 5%, which takes at least four figures of each.
bool can_be_told_apart(const std::vector<double>& a, const std::vector<double>& b);

struct Rank {
    std::size_t place = 0; // from 1, for the least median
    std::string tied_with; // places, such as "1;3..6", or "none"
};

// Of the list of figures at `own`.
Rank rank_among(const std::vector<std::vector<double>>& figures, std::size_t own);

} // namespace windrow::lab::sweep
