// What a sweep found, as tables.
#pragma once

#include "src/lab/report.hpp"
#include "src/lab/sweep/sweep.hpp"

namespace windrow::lab::sweep {

// The least bound of all repeats of all points that have the tasks and workers of `point`.
double shared_bound(const Findings& findings, const Point& point);

// A row for each point.
Report summary_of(const Design& design, const Findings& findings);

// What it takes to repeat a sweep, besides the machine.
struct Provenance {
    std::string command;
    std::vector<std::string> variables; // NAME=VALUE, other than those that are swept
};

// A row for each repeat, in the order in which they ran, and for each that was lost.
Report runs_of(const Design& design, const Findings& findings, const Provenance& provenance);

// Throws unless all points have the same checksum.
void check_agreement(const Design& design, const Findings& findings);

} // namespace windrow::lab::sweep
