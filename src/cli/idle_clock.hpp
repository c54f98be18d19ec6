// Lets a stream answer while its pipe is quiet.
#pragma once

#include "src/cli/options.hpp"
#include "src/exec/stream.hpp"

namespace windrow::cli {

// --idle: once no row has come for that long, event time goes on with the clock.
class IdleClock {
public:
    IdleClock(const engine::Duration& idle, const engine::Timing& timing);

    // Gets the number of rows so far.
    void see(std::int64_t rows);
    // When tick() next has something to do.
    Clock::time_point due() const;
    void tick(engine::Stream& stream);

private:
    Clock::duration idle_;
    Clock::duration tick_;
    std::int64_t rows_ = 0;
    Clock::time_point latest_row_ = Clock::now();
    Clock::time_point counted_ = latest_row_; // event time has kept up until then
};

} // namespace windrow::cli
