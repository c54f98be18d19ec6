// Measures some queries under every combination of some lists. StarPU runs in other processes, so
// that it reads its variables afresh, and a point that crashes or hangs loses only itself.
#pragma once

#include "src/lab/sweep/rig.hpp"
#include "src/lab/timing.hpp"

namespace windrow::lab::sweep {

enum class Status { ok, failed, hung };

struct Point {
    Setting setting;
    Status status = Status::ok;
    std::vector<Repeat> repeats = {}; // by round; those before it was lost
    Outcome first = {};               // less its repeats, and with the times of all turns

    // The rest is for one that is ok.
    Timing timing() const;
    // The one with the median time.
    const Repeat& typical() const;
    // Of each repeat, what points are compared by: the tail of its latency, or else its time.
    std::vector<double> scores() const;
};

struct Findings {
    Subject subject;
    std::vector<Point> points;
    std::optional<runtime::Schedule> schedule; // of the last point that is ok, if one was asked for
};

struct Listener {
    std::function<void(double share, std::int64_t rows)> on_progress;
    std::function<void(const std::string& message)> on_loss;
};

// Throws what is wrong for all points, such as the input. This process must not have started
// StarPU, CUDA or any thread.
Findings measure(const Design& design, const Supplies& supplies, bool traced,
                 const Listener& listener);

} // namespace windrow::lab::sweep
