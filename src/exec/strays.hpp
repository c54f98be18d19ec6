// Finds the rows of a stream whose time is far ahead of those around them, as from one wrong clock.
// If such a row moved the watermark, all that follow would be late.
#pragma once

#include <deque>

#include "src/plan/calendar.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// A row is *suspect* if it is the first, or leaps beyond the latest time by a minute more than the
// lateness, and by ten usual steps. The next rows vote: it is a *stray* once those that it would
// make late are two ahead, and genuine once those that follow its leap are one ahead.
class Strays {
public:
    // How many rows, the suspect among them, it takes at most to tell.
    static constexpr std::size_t most_undecided = 16;

    // Both are in ticks. Rows are numbered from `first`.
    Strays(std::int64_t lateness, std::int64_t minute, std::int64_t first)
        : lateness_(lateness), least_leap_(saturated(WideTicks{lateness} + minute)), next_(first) {}

    void see(Places times);
    // For when no row will come for now, and time has reached `newest`. `max_time` decides all.
    void pause(std::int64_t newest);

    // The rows from this one on must wait.
    std::int64_t decided() const { return next_ - std::ssize(undecided_); }
    // The numbers of the strays, in order, for the caller to remove.
    std::deque<std::int64_t> found;

private:
    void see_one(std::int64_t time);
    bool leaps(std::int64_t time) const;
    void accept(std::int64_t time);
    void decide(bool stray);

    std::int64_t lateness_;
    std::int64_t least_leap_;
    std::int64_t next_;
    std::int64_t newest_ = min_time;
    double usual_step_ = 0;
    std::vector<std::int64_t> undecided_; // times, from the suspect's on
    int objections_ = 0;                  // less the rows that follow it
};

} // namespace windrow::engine
