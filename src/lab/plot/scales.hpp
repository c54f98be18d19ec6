// The ranges and marks of a plot's axes.
#pragma once

#include "src/lab/plot/plot.hpp"

namespace windrow::lab::plot {

struct Scale {
    struct Mark {
        long double value;
        std::string text;
    };

    long double from = 0;
    long double to = 1;
    std::vector<Mark> marks = {};

    // From 0 to 1.
    double share(long double value) const {
        return static_cast<double>((value - from) / (to - from));
    }
};

// Both have at most `most` steps between round values. That of a panel ends at marks.
Scale x_scale(const Plot& plot, int most);
Scale y_scale(const Panel& panel, int most);

} // namespace windrow::lab::plot
