#include "src/cli/idle_clock.hpp"

#include "src/plan/calendar.hpp"

namespace windrow::cli {

IdleClock::IdleClock(const engine::Duration& idle, const engine::Timing& timing)
    : idle_(std::min(engine::ticks_of(idle, {}), ops::endless)),
      tick_(nanoseconds_per_second / timing.ticks_per_second) {}

void IdleClock::see(std::int64_t rows) {
    if (std::exchange(rows_, rows) != rows) {
        counted_ = latest_row_ = Clock::now();
    }
}

Clock::time_point IdleClock::due() const {
    return std::max(latest_row_ + idle_,
                    counted_ + std::max<Clock::duration>(tick_, io::pipe_patience / 2));
}

void IdleClock::tick(engine::Stream& stream) {
    if (const Clock::time_point now = Clock::now(); now >= due()) {
        const std::int64_t ticks = (now - counted_) / tick_;
        stream.advance_to(stream.watermark()); // which lets in a first row that waits
        if (const std::int64_t before = stream.watermark(); before != engine::min_time) {
            stream.advance_to(engine::saturated(engine::WideTicks{before} + ticks));
        }
        counted_ += ticks * tick_;
    }
}

} // namespace windrow::cli
