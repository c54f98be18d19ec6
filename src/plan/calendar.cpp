#include "src/plan/calendar.hpp"

#include <algorithm>

namespace windrow::engine {
namespace {

using ops::quotient;

// For b > 0, and never negative.
WideTicks modulo(WideTicks a, WideTicks b) { return (a % b + b) % b; }

// Before any zone's first change, in seconds.
constexpr std::int64_t prehistory = -100 * seconds_per_cycle;

constexpr std::int64_t first_monday = 4;

} // namespace

ops::Shift Calendar::shift_of(const Duration& length) const {
    const WideTicks ticks = length.nanoseconds / (nanoseconds_per_second / ticks_per_second) +
                            length.endless * (WideTicks{1} << 65);
    return varies(length) ? ops::Shift{length.months, length.days, ticks}
                          : ops::Shift{0, 0, length.days * day() + ticks};
}

ops::RollingEnds Calendar::ends_of(const Window& window) const {
    const Duration span = window.span.value_or(Duration{});
    const bool near = window.closed == Closed::right || window.closed == Closed::both;
    const bool far = window.closed == Closed::left || window.closed == Closed::both;
    if (window.anchor == Anchor::forward) {
        return {{}, shift_of(span), near, far};
    }
    if (window.anchor == Anchor::trailing) {
        return {shift_of(-span), {}, far, near};
    }
    // The ends of an odd number of ticks lie between two ticks.
    const std::int64_t tick = nanoseconds_per_second / ticks_per_second;
    const std::int64_t half_day = seconds_per_day / 2 * nanoseconds_per_second;
    const Duration half{span.months / 2, span.days / 2,
                        span.days % 2 * half_day + span.nanoseconds / tick / 2 * tick, false,
                        span.endless};
    const bool odd = span.nanoseconds / tick % 2 != 0;
    return {shift_of(-half), shift_of(half), far || odd, near || odd};
}

ops::WindowAt Calendar::window_at(const Window& window) const {
    const bool omits_near = window.closed == Closed::left || window.closed == Closed::neither;
    return {window.over_time(), ends_of(window), window.ranges(ops::endless),
            (window.anchor == Anchor::forward) != omits_near};
}

Steps::Steps(WideTicks origin, WideTicks step, const Timing& clock)
    : origin_(origin), step_(step), ticks_per_second_(clock.ticks_per_second),
      zone_(clock.zone.value_or(Zone())), runs_{{origin - zone_.offset_at(prehistory) *
                                                              ticks_per_second_,
                                                 0}},
      next_change_(zone_.change_after(prehistory)) {}

void Steps::pass_change(std::int64_t second) const {
    const WideTicks change = second * ticks_per_second_;
    const WideTicks before = change + zone_.offset_at(second - 1) * ticks_per_second_;
    const WideTicks after = change + zone_.offset_at(second) * ticks_per_second_;
    WideTicks number = last_known_by(change - 1) + 1;
    while (runs_.size() > 1 && runs_.back().start >= change) {
        runs_.pop_back();
    }
    const auto add = [&](WideTicks start) {
        if (start != start_in(runs_.back(), number)) {
            runs_.push_back({start, number});
        }
        ++number;
    };
    const WideTicks wait = modulo(origin_ - after, step_);
    if (wait != 0 && before + modulo(origin_ - before, step_) < after) {
        add(change);
    }
    add(change + wait);
    next_change_ = zone_.change_after(second);
}

void Steps::recall(std::vector<Run>::const_iterator next) const {
    recent_ = next[-1];
    WideTicks end = next_change_ ? *next_change_ * ticks_per_second_ : max_time;
    if (next != runs_.end()) {
        end = std::min({end, next->start, start_in(recent_, next->number)});
    }
    recent_times_ = {next - 1 == runs_.begin() ? min_time : saturated(recent_.start),
                     saturated(end)};
}

WideTicks Steps::last_known_by(WideTicks time) const {
    const auto next = std::partition_point(runs_.begin() + 1, runs_.end(),
                                           [&](const Run& run) { return run.start <= time; });
    recall(next);
    const WideTicks number = recent_.number + quotient(time - recent_.start, step_);
    return next == runs_.end() ? number : std::min(number, next->number - 1);
}

std::pair<WideTicks, WideTicks> Steps::first_cycle() const {
    const WideTicks just_before = Zone::repeats_from * ticks_per_second_ - 1;
    const WideTicks last = last_starting_by(just_before);
    return {last + 1, last_starting_by(just_before + seconds_per_cycle * ticks_per_second_) - last};
}

WideTicks Steps::last_starting_by(WideTicks time) const {
    if (is_recent(time)) {
        return recent_.number + quotient(time - recent_.start, step_);
    }
    while (next_change_ && *next_change_ * ticks_per_second_ <= time) {
        if (*next_change_ >= Zone::repeats_from + seconds_per_cycle) {
            const WideTicks cycle = seconds_per_cycle * ticks_per_second_;
            const WideTicks cycles = (time - Zone::repeats_from * ticks_per_second_) / cycle;
            return last_starting_by(time - cycles * cycle) + cycles * first_cycle().second;
        }
        pass_change(*next_change_);
    }
    return last_known_by(time);
}

WideTicks Steps::find_start(WideTicks number) const {
    while (next_change_ && *next_change_ * ticks_per_second_ <= start_in(runs_.back(), number)) {
        if (*next_change_ >= Zone::repeats_from + seconds_per_cycle) {
            const auto [least, count] = first_cycle();
            const WideTicks cycles = (number - least) / count;
            return start(number - cycles * count) + cycles * seconds_per_cycle * ticks_per_second_;
        }
        pass_change(*next_change_);
    }
    const auto next = std::partition_point(runs_.begin() + 1, runs_.end(),
                                           [&](const Run& run) { return run.number <= number; });
    recall(next);
    return start_in(recent_, number);
}

Grid::Grid(const Window& window, const Timing& timing)
    : calendar_(timing), step_(window.every.value_or(Duration{})),
      width_(window.span.value_or(step_)), offset_(window.offset),
      lag_(window.bucket_closed == Closed::right ? 1 : 0), step_ticks_(calendar_.nominal(step_)),
      origin_(calendar_.nominal(
          Duration{0, offset_.days + (step_.weekly ? first_monday : 0), offset_.nanoseconds})),
      by_date_(calendar_.varies(step_)), divides_day_(calendar_.day() % step_ticks_ == 0),
      // Any other step would not meet midnight anyway. Its clock is set once, at the start of 1970.
      steps_(divides_day_ ? Steps(origin_, step_ticks_, timing)
                          : Steps(calendar_.instant_of(0) + origin_, step_ticks_,
                                  {timing.ticks_per_second})),
      in_steps_(!by_date_ && !calendar_.varies(width_)),
      whole_steps_(calendar_.nominal(width_) / step_ticks_),
      rest_(calendar_.nominal(width_) % step_ticks_) {}

WideTicks Grid::wall_start(std::int64_t bucket, const Duration& beyond) const {
    if (!by_date_) {
        const WideTicks wall = calendar_.wall_of(saturated(steps_.start(bucket)));
        return wall - (divides_day_ ? modulo(wall - origin_, step_ticks_) : 0);
    }
    return origin_ + calendar_.nominal(Duration{0, beyond.days, beyond.nanoseconds}) +
           (step_.months != 0
                ? calendar_.month_start(bucket * step_.months + offset_.months + beyond.months)
                : bucket * step_ticks_);
}

std::int64_t Grid::start(std::int64_t bucket) const {
    return bucket == max_time
               ? max_time
               : lagged(by_date_ ? calendar_.instant_of(wall_start(bucket)) : steps_.start(bucket));
}

WideTicks Grid::end_by_date(std::int64_t bucket, std::int64_t start) const {
    if (!calendar_.varies(width_)) {
        return calendar_.nominal(width_) + start - lag_;
    }
    // Counted from the start on the wall, which may be a time that clocks skip.
    return by_date_ && (width_.months == 0 || step_.months != 0)
               ? calendar_.instant_of(wall_start(bucket, width_))
               : calendar_.shifted_from_wall(wall_start(bucket), calendar_.shift_of(width_));
}

// So that a change of clocks puts no row in more buckets than usual.
WideTicks Grid::end_in_steps(std::int64_t bucket) const {
    const WideTicks last = bucket + whole_steps_;
    const WideTicks end = steps_.start(last);
    return rest_ == 0 ? end : std::min(end + rest_, steps_.start(last + 1));
}

Span Grid::work_out(std::int64_t bucket) const {
    const std::int64_t first = start(bucket);
    if (first == min_time || first == max_time) {
        return {first, first};
    }
    return {first, lagged(in_steps_ ? end_in_steps(bucket) : end_by_date(bucket, first))};
}

WideTicks Grid::last_starting_by(std::int64_t time) const {
    if (!by_date_) {
        return steps_.last_starting_by(time);
    }
    const WideTicks wall = calendar_.wall_of(time) - origin_;
    return step_.months != 0 ? divide_down(calendar_.month_of(wall) - offset_.months, step_.months)
                             : quotient(wall, step_ticks_);
}

std::int64_t Grid::first_ending_after(std::int64_t time) const {
    if (time == min_time || time == max_time) {
        return time;
    }
    const std::int64_t label = time - lag_;
    WideTicks early = 0; // no bucket before this one ends after the time
    if (width_ == step_) {
        early = last_starting_by(label);
    } else if (!in_steps_) {
        early = last_starting_by(
            saturated(calendar_.shifted(label, -width_) - calendar_.slack(width_)));
    } else {
        early = last_starting_by(label) - whole_steps_ + (rest_ == 0 ? 1 : 0);
    }
    std::int64_t bucket = std::max(saturated(early), min_time + 1);
    while (at(bucket).lo != min_time && at(bucket).hi <= time) {
        ++bucket;
    }
    return bucket;
}

} // namespace windrow::engine
