// The points of a sweep as a table, as CSV and as a chart.
#pragma once

#include "src/lab/report.hpp"
#include "src/lab/sweep/sweep.hpp"

namespace windrow::lab::sweep {

class Summary {
public:
    Summary(const Workload& workload, const Design& design);

    // Returns its line of the table.
    std::string add(const Point& point);
    const Report& report() const { return report_; }
    std::string chart() const;

    // Throws unless all points have the same checksum.
    void check_agreement() const;

private:
    const Workload& workload_;
    const Design& design_;
    Report report_;
    std::vector<Point> points_;
};

} // namespace windrow::lab::sweep
