// What windrow-sim is asked, on its standard input, and what it answers.
#pragma once

#include "src/lab/bound.hpp"

namespace windrow::lab::simulation {

struct Recording {
    std::string policy;
    runtime::Schedule schedule; // for its graph
    Durations durations;

    auto members() { return std::tie(policy, schedule, durations); }
};

struct Replayed {
    runtime::Schedule schedule;
    runtime::Traffic traffic;

    auto members() { return std::tie(schedule, traffic); }
};

} // namespace windrow::lab::simulation
