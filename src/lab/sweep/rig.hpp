// The process that takes a sweep's turns.
#pragma once

#include "src/lab/sweep/channel.hpp"
#include "src/lab/sweep/turn.hpp"
#include "src/lab/sweep/workload.hpp"

namespace windrow::lab::sweep {

// What that process gets from the command line, once it has set the variables.
struct Supplies {
    std::function<std::vector<runtime::Mix>()> mixes;
    std::function<std::vector<std::string>()> policies;
    // `again` is true if an earlier process has called it. StarPU is running.
    std::function<std::vector<Workload>(bool again)> load;
};

// Sets the design's variables to `values`, and answers each Turn until the channel ends.
void serve(Channel& channel, const Design& design, const std::vector<std::string>& values,
           const Supplies& supplies);

} // namespace windrow::lab::sweep
