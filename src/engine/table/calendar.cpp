#include "src/engine/table/calendar.hpp"

#include <algorithm>

namespace windrow::engine {
namespace {

// For b > 0.
std::int64_t quotient(WideTicks a, WideTicks b) {
    if (a == saturated(a) && b == saturated(b)) { // several times as fast
        return divide_down(saturated(a), saturated(b));
    }
    return saturated(a / b - (a % b < 0 ? 1 : 0));
}

} // namespace

WideTicks Calendar::nominal(const Duration& length) const {
    return WideTicks{length.months * 31 + length.days} * seconds_per_day * ticks_per_second_ +
           length.nanoseconds / (nanoseconds_per_second / ticks_per_second_);
}

WideTicks Calendar::wall_of(std::int64_t time) const {
    const std::int64_t offset = zone_ ? zone_->offset_at(divide_down(time, ticks_per_second_)) : 0;
    return WideTicks{time} + WideTicks{offset} * ticks_per_second_;
}

WideTicks Calendar::instant_of(WideTicks wall) const {
    if (!zone_) {
        return wall;
    }
    const std::int64_t seconds = quotient(wall, ticks_per_second_);
    const Zone::Instants found = zone_->instants_of(seconds);
    const WideTicks fraction = found.skipped ? 0 : wall - WideTicks{seconds} * ticks_per_second_;
    return WideTicks{found.earlier} * ticks_per_second_ + fraction;
}

// Many zones have moved since 1970, some by half an hour. A fixed year keeps results from changing.
WideTicks Calendar::standard_midnight() const {
    constexpr std::int64_t january_2025 = 1'735'689'600;
    constexpr std::int64_t july_2025 = january_2025 + 181 * seconds_per_day;
    const std::int64_t offset =
        zone_ ? std::min(zone_->offset_at(january_2025), zone_->offset_at(july_2025)) : 0;
    return -WideTicks{offset} * ticks_per_second_;
}

WideTicks Calendar::month_start(std::int64_t month) const {
    return nominal({0, cctz::civil_day(cctz::civil_month() + month) - cctz::civil_day(), 0});
}

std::int64_t Calendar::month_of(WideTicks wall) const {
    const cctz::civil_day day = cctz::civil_day() + quotient(wall, nominal({0, 1, 0}));
    return cctz::civil_month(day) - cctz::civil_month();
}

std::int64_t Calendar::shifted(std::int64_t time, const Duration& length) const {
    if (time == dawn || time == dusk) {
        return time;
    }
    if (!varies(length)) {
        return saturated(time + nominal(length));
    }
    WideTicks wall = wall_of(time);
    if (length.months != 0) {
        const std::int64_t month = month_of(wall);
        const WideTicks day = nominal({0, 1, 0});
        const WideTicks into = wall - month_start(month);
        const WideTicks last_day = month_start(month + length.months + 1) - day;
        wall = month_start(month + length.months) + into;
        wall = wall >= last_day ? last_day + into % day : wall;
    }
    return saturated(instant_of(wall + nominal({0, length.days, 0})) +
                     nominal({0, 0, length.nanoseconds}));
}

Grid::Grid(const Window& window, const Timing& timing)
    : calendar_(timing), step_(window.every.value_or(Duration{})),
      width_(window.span.value_or(step_)), offset_(window.offset),
      on_wall_(calendar_.varies(step_)), step_ticks_(calendar_.nominal(step_)) {
    constexpr std::int64_t first_monday = 4;
    origin_ = calendar_.nominal(
        {0, offset_.days + (step_.weekly ? first_monday : 0), offset_.nanoseconds});
    origin_ += on_wall_ ? 0 : calendar_.standard_midnight();
}

std::int64_t Grid::boundary(std::int64_t bucket, const Duration& beyond) const {
    if (!on_wall_) {
        return saturated(origin_ + bucket * step_ticks_);
    }
    const WideTicks wall = origin_ + calendar_.nominal({0, beyond.days, beyond.nanoseconds});
    return saturated(calendar_.instant_of(
        wall + (step_.months != 0
                    ? calendar_.month_start(bucket * step_.months + offset_.months + beyond.months)
                    : bucket * step_ticks_)));
}

std::int64_t Grid::start(std::int64_t bucket) const {
    return bucket == dusk ? dusk : boundary(bucket, {});
}

Span Grid::at(std::int64_t bucket) const {
    Known& known = known_[static_cast<std::size_t>(bucket) & (known_.size() - 1)];
    if (known.bucket != bucket) {
        // Counted from the start on the wall, which may be a time that clocks skip.
        const bool from_wall =
            on_wall_ && calendar_.varies(width_) && (width_.months == 0 || step_.months != 0);
        const std::int64_t first = start(bucket);
        known = {bucket,
                 {first, from_wall ? boundary(bucket, width_) : calendar_.shifted(first, width_)}};
    }
    return known.times;
}

std::int64_t Grid::last_starting_by(std::int64_t time) const {
    if (!on_wall_) {
        return quotient(time - origin_, step_ticks_);
    }
    const WideTicks wall = calendar_.wall_of(time) - origin_;
    return step_.months != 0 ? divide_down(calendar_.month_of(wall) - offset_.months, step_.months)
                             : quotient(wall, step_ticks_);
}

std::int64_t Grid::first_ending_after(std::int64_t time) const {
    if (time == dawn || time == dusk) {
        return time;
    }
    const WideTicks early =
        width_ == step_ ? time : calendar_.shifted(time, -width_) - calendar_.slack(width_);
    std::int64_t bucket = std::max(last_starting_by(saturated(early)), dawn + 1);
    while (at(bucket).lo != dawn && at(bucket).hi <= time) {
        ++bucket;
    }
    return bucket;
}

} // namespace windrow::engine
