#include "src/io/time/timeline.hpp"
#include "codelets/table/clock.hpp"

#include <sstream>
#include <utility>

#include "src/core/failure.hpp"

namespace windrow::io {

Array as_instants(const Array& walls, std::int64_t rows, const TimeStyle& style) {
    const ops::Clock<Zone> clock{style.ticks_per_second, true, style.zone.value_or(Zone())};
    Array instants = Array::allocate(Type::i64, rows);
    instants.valid = walls.valid;
    for (std::int64_t row = 0; row < rows; ++row) {
        instants.as<std::int64_t>()[row] =
            is_present(walls, row) ? ops::saturated(clock.instant_of(walls.as<std::int64_t>()[row]))
                                   : 0;
    }
    return instants;
}

Array at_times_of_day(const Delivery& delivery, const Array& dates, TimeStyle& style,
                      const Array& clocks, const TimeStyle& clock_style) {
    const std::int64_t ticks = std::max(style.ticks_per_second, clock_style.ticks_per_second);
    const std::int64_t day = style.ticks_per_second * seconds_per_day;
    Array times = Array::allocate(Type::i64, delivery.batch.rows);
    for (std::int64_t i = 0; i < delivery.batch.rows; ++i) {
        const std::int64_t date = dates.as<std::int64_t>()[i];
        const std::int64_t clock = clocks.as<std::int64_t>()[i];
        const __int128_t time = __int128_t{date / day} * seconds_per_day * ticks +
                                __int128_t{clock} * (ticks / clock_style.ticks_per_second);
        if (date % day != 0 || style.origin != Origin::wall ||
            std::abs(clock / clock_style.ticks_per_second) > 2 * seconds_per_day ||
            time != (times.as<std::int64_t>()[i] = static_cast<std::int64_t>(time))) {
            throw Failure(
                Cause::data,
                "{}: --time DATE,TIME needs a plain date from 1678 to 2261, and a time of day",
                delivery.place(i));
        }
    }
    style = {ticks, clock_style.origin};
    return times;
}

std::string Timeline::Row::key() const {
    std::string key;
    for (const Array& column : keys) {
        ops::visit(column.type, [&]<class T>(T /*type*/) {
            key += !is_present(column, index) ? "!"
                   : column.strings
                       ? fmt::format("{}:{}", text_at(column, index).size(), text_at(column, index))
                       : fmt::format("{};", column.as<T>()[index]);
        });
    }
    return key;
}

std::string Timeline::shown_wall(std::int64_t wall) const {
    return (std::ostringstream() << cctz::civil_second() +
                                        divide_down(wall, style_.ticks_per_second))
        .str();
}

void Timeline::refuse_repeat(const std::string& place, std::int64_t wall) const {
    throw Failure(Cause::data,
                  "{}: the ambiguous time {} occurs twice in {}, and the order of the rows does "
                  "not tell which is meant; give --ambiguous earlier or --ambiguous later",
                  place, shown_wall(wall), style_.zone.value_or(Zone()).name());
}

// A key that passes a repeated hour only once could have done so either time.
void Timeline::leave(const std::string& key) {
    if (const auto found = repeats_.find(key); found != repeats_.end()) {
        if (!found->second.switched) {
            refuse_repeat(found->second.place, found->second.latest);
        }
        repeats_.erase(found);
    }
}

bool Timeline::is_later(std::int64_t wall, std::int64_t shift, const Row& row) {
    const std::string key = row.key();
    if (const auto found = repeats_.find(key);
        found != repeats_.end() && std::abs(wall - found->second.latest) >= shift) {
        leave(key);
    }
    const auto [found, fresh] = repeats_.try_emplace(key);
    Repeat& repeat = found->second;
    if (fresh) {
        repeat.newest_first = previous_ && *previous_ > wall;
        repeat.sparse = !previous_ || std::abs(wall - *previous_) >= shift;
        repeat.latest = wall;
    } else if (wall == repeat.latest ? repeat.sparse
                                     : (wall > repeat.latest) == repeat.newest_first) {
        if (std::exchange(repeat.switched, true)) {
            refuse_repeat(row.place(), wall);
        }
    }
    if (!repeat.switched && (fresh || wall != repeat.latest)) {
        repeat.place = row.place();
    }
    repeat.sparse = repeat.sparse && wall == repeat.latest;
    repeat.latest = wall;
    return repeat.switched != repeat.newest_first;
}

std::int64_t Timeline::instant_of(std::int64_t wall, const Row& row) {
    const std::int64_t ticks = style_.ticks_per_second;
    const std::int64_t seconds = divide_down(wall, ticks);
    const Zone::Instants found = style_.zone->instants_of(seconds);
    // A date stands for its day's first moment, whatever the clocks showed then.
    const bool date = style_.dates && wall % (ticks * seconds_per_day) == 0;
    if (found.skipped &&
        !(date && found.later + style_.zone->offset_at(found.later) < seconds + seconds_per_day)) {
        throw Failure(Cause::data,
                      "{}: the time {} does not exist in {}, whose clocks skip it; check --tz",
                      row.place(), shown_wall(wall), style_.zone->name());
    }
    bool later = ambiguous_ == Ambiguous::later && !date;
    if (found.earlier == found.later || date) {
        previous_ = wall;
        if (!repeats_.empty()) {
            leave(row.key());
        }
    } else if (ambiguous_ == Ambiguous::refuse ||
               (ambiguous_ == Ambiguous::infer && !begins_ && !previous_)) {
        throw Indivisible{};
    } else if (ambiguous_ == Ambiguous::infer) {
        later = is_later(wall, (found.later - found.earlier) * ticks, row);
    }
    std::int64_t instant = 0;
    if (__builtin_add_overflow(wall, ((later ? found.later : found.earlier) - seconds) * ticks,
                               &instant)) {
        throw Failure(Cause::data, "{}: the time is out of range", row.place());
    }
    return instant;
}

Array Timeline::convert(const Delivery& delivery, const Array& times, const TimeStyle& from,
                        std::span<const Array> keys) {
    const std::int64_t scale = style_.ticks_per_second / from.ticks_per_second;
    const auto* const had_offset = reinterpret_cast<const std::uint8_t*>(delivery.had_offset.get());
    const bool wall = from.origin == Origin::wall;
    if (scale == 1 && had_offset == nullptr && !(wall && style_.zone)) {
        return times;
    }
    Array result = Array::allocate(Type::i64, delivery.batch.rows);
    for (std::int64_t i = 0; i < delivery.batch.rows; ++i) {
        std::int64_t& time = result.as<std::int64_t>()[i];
        if (__builtin_mul_overflow(times.as<std::int64_t>()[i], scale, &time)) {
            throw Failure(Cause::data,
                          "{}: the time is out of range for the unit of 1/{} s that a duration or "
                          "another file needs",
                          delivery.place(i), style_.ticks_per_second);
        }
        const bool on_wall = had_offset != nullptr ? had_offset[i] == 0 : wall;
        if (on_wall && style_.zone) {
            time = instant_of(time, {delivery, keys, i});
        } else if (on_wall != wall && !style_.zone) {
            throw Failure(Cause::data,
                          "{}: this time has {} offset from UTC, unlike others; give --tz to say "
                          "where those without one are",
                          delivery.place(i), on_wall ? "no" : "an");
        }
    }
    return result;
}

void Timeline::finish(bool ends) const {
    if (!ends && !repeats_.empty()) {
        throw Indivisible{};
    }
    for (const auto& [key, repeat] : repeats_) {
        if (!repeat.switched) {
            refuse_repeat(repeat.place, repeat.latest);
        }
    }
}

} // namespace windrow::io
