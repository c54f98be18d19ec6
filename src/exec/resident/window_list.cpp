#include "src/exec/resident/window_list.hpp"

namespace windrow::engine {
namespace {

using ops::table::Extent;

// The zone's changes for the times that are shifted by up to `length`.
template <class Kind>
std::optional<WindowList> on_clock(Kind kind, const Calendar& calendar, const Duration& length,
                                   const Extent& times, std::int64_t longest) {
    const WideTicks reach =
        (length.endless != 0 ? 0 : calendar.nominal(length)) + 4 * calendar.day();
    const Span all{saturated(times.least - reach), saturated(times.most + reach)};
    if (all.lo == min_time || all.hi == max_time) {
        return std::nullopt;
    }
    std::vector<ops::table::ZoneChange> changes;
    const std::int64_t last = divide_down(all.hi, calendar.ticks_per_second);
    for (std::int64_t at = divide_down(all.lo, calendar.ticks_per_second);
         calendar.zoned && calendar.varies(length);
         at = std::min(calendar.zone.change_after(at).value_or(last), last)) {
        changes.push_back({at, calendar.zone.offset_at(at)});
        if (std::ssize(changes) > longest) {
            return std::nullopt;
        }
        if (at == last) {
            break;
        }
    }
    kind.clock = {calendar.ticks_per_second, !changes.empty(), {nullptr, std::ssize(changes)}};
    return WindowList{kind, Shared(std::move(changes))};
}

// Whether buckets over `times` are all alike, and a step apart.
bool are_even(const Window& window, const Calendar& calendar, Span times) {
    const auto seconds = [&](std::int64_t time) {
        return divide_down(time, calendar.ticks_per_second);
    };
    const std::optional<std::int64_t> change =
        calendar.zoned ? calendar.zone.change_after(seconds(times.lo) - 2 * seconds_per_day)
                       : std::nullopt;
    return window.every.value_or(Duration{}).months == 0 &&
           window.span.value_or(Duration{}).months == 0 &&
           (!change || *change - 2 * seconds_per_day > seconds(times.hi));
}

std::optional<WindowList> on_grid(const Window& window, const Timing& timing, const Extent& times,
                                  std::int64_t longest) {
    const Calendar calendar(timing);
    const Grid grid(window, timing);
    const Duration step = window.every.value_or(Duration{});
    const std::int64_t first = grid.first_ending_after(times.least);
    const WideTicks reach = calendar.nominal(step) + calendar.nominal(window.span.value_or(step));
    const Span all{std::min(grid.at(first).lo, times.least),
                   saturated(times.most + reach + calendar.slack(step))};
    if (all.lo == min_time || all.hi == max_time || WideTicks{all.hi} - all.lo >= max_time) {
        return std::nullopt;
    }
    ops::table::TimeBuckets kind{.first = grid.at(first),
                                 .step = saturated(calendar.nominal(step)),
                                 .lag = -grid.label_of({}).lo,
                                 .fill = window.fill,
                                 .expanding = !window.span};
    if (are_even(window, calendar, all)) {
        return WindowList{kind};
    }
    if (all.size() / kind.step > longest) {
        return std::nullopt;
    }
    std::vector<Span> buckets;
    for (std::int64_t bucket = first; buckets.empty() || grid.at(bucket).lo <= times.most;
         ++bucket) {
        buckets.insert(buckets.end(), grid.skips(bucket) ? 0 : 1, grid.at(bucket));
    }
    if (!std::ranges::is_sorted(buckets, {}, &Span::hi) || buckets.back().hi == max_time) {
        return std::nullopt;
    }
    kind.count = std::ssize(buckets);
    return WindowList{kind, {}, Shared(std::move(buckets))};
}

} // namespace

ops::table::Windows WindowList::local_kind() const {
    ops::table::Windows own = kind;
    std::visit([&](auto& windows) { windows.look_in(local<void>(handle())); }, own);
    return own;
}

std::optional<WindowList> list_window(const Query& query, const Extent& times, std::int64_t rows) {
    const Window& window = query.window;
    const Timing timing = query.timing.value_or(Timing{});
    const Calendar calendar(timing);
    const std::int64_t longest = std::max<std::int64_t>(rows, 1 << 20);
    if (window.gap) {
        return on_clock(ops::table::Sessions{{}, calendar.shift_of(*window.gap)}, calendar,
                        *window.gap, times, longest);
    }
    if (window.every) {
        return on_grid(window, timing, times, longest);
    }
    if (window.span) {
        return on_clock(ops::table::RollingTimes{{}, calendar.ends_of(window), window.step},
                        calendar, *window.span, times, longest);
    }
    return WindowList{ops::table::RowWindows{window.ranges(ops::endless)}};
}

} // namespace windrow::engine
