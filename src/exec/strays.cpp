#include "src/exec/strays.hpp"

namespace windrow::engine {

void Strays::see(Places times) {
    std::ranges::for_each(times, std::bind_front(&Strays::see_one, this));
}

void Strays::pause(std::int64_t newest) {
    while (undecided_.size() > 1) {
        decide(objections_ > 0);
    }
    const bool alone = newest_ == min_time;
    newest_ = std::max(newest_, newest);
    if (!undecided_.empty() && (alone || !leaps(undecided_[0]))) {
        decide(false);
    }
}

bool Strays::leaps(std::int64_t time) const {
    const std::int64_t leap = saturated(WideTicks{time} - newest_);
    return newest_ == min_time ||
           (leap > least_leap_ && static_cast<double>(leap) > 10 * usual_step_);
}

void Strays::accept(std::int64_t time) {
    if (time > newest_ && newest_ != min_time) {
        const auto step = static_cast<double>(saturated(WideTicks{time} - newest_));
        // One long pause must not make the next leap look usual.
        usual_step_ +=
            (std::min(step, 10 * usual_step_ + static_cast<double>(least_leap_)) - usual_step_) / 4;
    }
    newest_ = std::max(newest_, time);
}

void Strays::see_one(std::int64_t time) {
    ++next_;
    if (undecided_.empty() && !leaps(time)) {
        return accept(time);
    }
    undecided_.push_back(time);
    if (undecided_.size() == 1) {
        return;
    }
    const WideTicks behind = WideTicks{undecided_[0]} - time;
    const WideTicks ahead = WideTicks{time} - newest_;
    const bool follows =
        newest_ == min_time ? behind <= least_leap_ : behind <= lateness_ || behind < ahead;
    // One that is much further ahead still may be another wrong time.
    const bool abstains = newest_ != min_time && -behind > 4 * (ahead + behind);
    objections_ += abstains ? 0 : follows ? -1 : -ahead <= lateness_ ? 1 : 0;
    if (objections_ < 0 || objections_ == 2 || undecided_.size() == most_undecided) {
        decide(objections_ > 0);
    }
}

// Those that followed may be suspects in their turn.
void Strays::decide(bool stray) {
    stray ? found.push_back(decided()) : accept(undecided_[0]);
    next_ = decided() + 1;
    objections_ = 0;
    const std::vector<std::int64_t> times = std::exchange(undecided_, {});
    see(Places(times).subspan(1));
}

} // namespace windrow::engine
