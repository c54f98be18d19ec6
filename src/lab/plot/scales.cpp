#include "src/lab/plot/scales.hpp"

#include <cmath>

#include "src/io/time/iso_time.hpp"
#include "src/lab/svg.hpp"
#include "src/plan/calendar.hpp"

namespace windrow::lab::plot {
namespace {

Scale spanning(long double least, long double most) {
    const long double room = least < most ? 0 : least == 0 ? 1 : std::abs(least) / 10;
    return least <= most ? Scale{least - room, most + room} : Scale{};
}

// With the digits that tell them apart.
void mark_numbers(Scale& scale, long double step) {
    const long double size = std::max(std::abs(scale.from), std::abs(scale.to));
    const auto place = static_cast<int>(std::floor(std::log10(step) + 1e-9L));
    const int digits = static_cast<int>(std::log10(size) - place);
    const long double first = std::ceil(scale.from / step - 1e-9L);
    for (int i = 0;
         i <= (scale.to - scale.from) / step + 1 && (first + i - 1e-9L) * step <= scale.to; ++i) {
        const long double value = (first + i) * step + 0; // which is never -0
        scale.marks.push_back({value, place > 7 || place < -6
                                          ? fmt::format("{:.{}g}", value, digits + 1)
                                          : fmt::format("{:.{}f}", value, std::max(-place, 0))});
    }
}

// The part of a time in ISO 8601 that changes at this step.
std::string label_of(std::string_view time, const engine::Duration& step) {
    const std::string_view date = time.substr(0, time.find('T'));
    std::string_view clock = time.substr(date.size() + 1);
    clock = clock.substr(0, clock.find_first_of("Z+-"));
    if (step.nanoseconds == 0 || clock == "00:00:00") {
        return std::string(date.substr(0, date.size() - (step.months >= 12 ? 6
                                                         : step.months > 0 ? 3
                                                                           : 0)));
    }
    return std::string(
        clock.substr(0, step.nanoseconds >= 60 * nanoseconds_per_second ? 5 : clock.npos));
}

void mark_times(Scale& scale, const io::TimeStyle& style, int most) {
    const engine::Timing timing{style.ticks_per_second, style.zone};
    engine::Duration step;
    for (const char* const text :
         {"1ns",  "10ns", "100ns", "1us",   "10us",  "100us", "1ms",   "2ms",  "5ms",  "10ms",
          "20ms", "50ms", "100ms", "200ms", "500ms", "1s",    "2s",    "5s",   "10s",  "15s",
          "30s",  "1min", "2min",  "5min",  "10min", "15min", "30min", "1h",   "2h",   "3h",
          "6h",   "12h",  "1d",    "2d",    "1w",    "2w",    "1mo",   "2mo",  "3mo",  "6mo",
          "1y",   "2y",   "5y",    "10y",   "20y",   "50y",   "100y",  "500y", "2000y"}) {
        step = engine::parse_duration("a step", text);
        if (step.resolution() <= style.ticks_per_second &&
            static_cast<long double>(engine::Calendar(timing).nominal(step)) * most >=
                scale.to - scale.from) {
            break;
        }
    }
    const engine::Grid grid({.shape = engine::Shape::bucket, .span = step, .every = step}, timing);
    io::IsoTime clock(style);
    const std::int64_t first = grid.first_ending_after(static_cast<std::int64_t>(scale.from));
    for (std::int64_t bucket = first; bucket <= first + most + 2; ++bucket) {
        std::array<char, io::IsoTime::longest> text{};
        if (const std::int64_t time = grid.start(bucket); time >= scale.from && time <= scale.to) {
            scale.marks.push_back({static_cast<long double>(time),
                                   label_of({text.data(), clock.write(text.data(), time)}, step)});
        }
    }
}

} // namespace

Scale x_scale(const Plot& plot, int most) {
    const bool time = plot.x.kind == io::Kind::time;
    const long double room = plot.left < plot.right ? 0 : time ? plot.x.time.ticks_per_second : 1;
    Scale scale = spanning(plot.left - room, plot.right + room);
    const long double step = round_step(scale.to - scale.from, most);
    time ? mark_times(scale, plot.x.time, most)
         : mark_numbers(scale, ops::is_float(plot.x.type) ? step : std::max(step, 1.0L));
    return scale;
}

Scale y_scale(const Panel& panel, int most) {
    Scale scale = spanning(panel.least, panel.most);
    const long double step = round_step(scale.to - scale.from, most);
    scale = {std::floor(scale.from / step) * step, std::ceil(scale.to / step) * step};
    mark_numbers(scale, step);
    return scale;
}

} // namespace windrow::lab::plot
