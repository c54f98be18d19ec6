#include "src/lab/gantt.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "src/lab/lanes.hpp"
#include "src/lab/svg.hpp"

namespace windrow::lab {
namespace {

// The last stands for any other kind.
constexpr std::array<Swatch, 16> task_swatches{{{"read", "#8cb8dc"},
                                                {"parse", "#4fa8a0"},
                                                {"group", "#c9b458"},
                                                {"order", "#9c8a2e"},
                                                {"bounds", "#b39ddb"},
                                                {"summarise", "#2f6db3"},
                                                {"merge", "#f0902b"},
                                                {"evaluate", "#4c9a48"},
                                                {"segments", "#7a5cb8"},
                                                {"fold", "#96684e"},
                                                {"place", "#b5527f"},
                                                {"format", "#dd9ac2"},
                                                {callers_work, "#3d4651"},
                                                {callback_work, "#b8bfc7"},
                                                {transfer_work, "#e3a0a0"},
                                                {"other", "#7d8590"}}};
constexpr Swatch wait_swatch{"waiting for data", "#d62f2f"};

const Swatch& swatch_of(std::string_view kind) {
    return *std::find_if(task_swatches.begin(), task_swatches.end() - 1,
                         [&](const Swatch& swatch) { return swatch.name == kind; });
}

std::vector<Swatch> legend_of(const std::vector<Lane>& lanes) {
    std::set<const Swatch*> used;
    for (const Lane& lane : lanes) {
        for (const Interval& task : lane.busy) {
            used.insert(&swatch_of(task.kind));
        }
    }
    std::vector<Swatch> legend;
    legend.reserve(used.size() + 1);
    for (const Swatch* swatch : used) {
        legend.push_back(*swatch);
    }
    legend.push_back(wait_swatch);
    return legend;
}

// What some consecutive intervals add up to.
struct Stretch {
    double busy = 0;       // nanoseconds
    std::string_view kind; // that takes the most of them

    explicit Stretch(std::span<const Interval> intervals) {
        std::map<std::string_view, double> by_kind;
        double most = 0;
        for (const Interval& interval : intervals) {
            const auto length = static_cast<double>(interval.end - interval.start);
            busy += length;
            if (const double sum = by_kind[interval.kind] += length; sum >= most) {
                most = sum;
                kind = interval.kind;
            }
        }
    }
};

// Draws the tasks, or the waits, of a lane.
struct Strip {
    static constexpr double hair = 0.5; // pixels

    Box area;
    double nanoseconds; // across it
    std::size_t most_bars;
    bool of_waits;
    std::string_view plural = "tasks";

    void draw(Svg& svg, std::span<const Interval> rest) const {
        // Any two bars in a row span more than this.
        const double grain =
            rest.size() > most_bars ? 2 * nanoseconds / static_cast<double>(most_bars) : 0;
        // A short task should show, but many must not make an idle lane look busy.
        const double thinnest =
            std::min(hair, area.width / 10 / static_cast<double>(rest.size() + 1));
        while (!rest.empty()) {
            const auto beyond = std::find_if(rest.begin() + 1, rest.end(), [&](const auto& next) {
                return static_cast<double>(next.end - rest.front().start) > grain;
            });
            draw_bar(svg, {rest.begin(), beyond}, thinnest);
            rest = {beyond, rest.end()};
        }
    }

    // A shared bar is as wide as its intervals together, so idle time still shows.
    void draw_bar(Svg& svg, std::span<const Interval> intervals, double thinnest) const {
        const Stretch stretch(intervals);
        const Interval& first = intervals.front();
        const double scale = area.width / nanoseconds;
        const double width = stretch.busy * scale;
        if (of_waits && width < hair / 4) {
            return;
        }
        const std::string what =
            intervals.size() > 1
                ? fmt::format("{} {}, mostly {}", intervals.size(), plural, stretch.kind)
            : stretch.kind == transfer_work ? fmt::format("transfer of {} bytes", first.bytes)
            : first.workers > 1 ? fmt::format("{} on {} workers", stretch.kind, first.workers)
                                : std::string(stretch.kind);
        const double gap = intervals.size() == 1 && width > 4 * hair ? hair : 0;
        const auto start = static_cast<double>(first.start);
        svg.box({area.x + start * scale, area.y, std::max(width - gap, thinnest), area.height},
                (of_waits ? wait_swatch : swatch_of(stretch.kind)).colour,
                fmt::format("{}{}: {} at {}", of_waits ? "waiting for the data of " : "", what,
                            duration_text(stretch.busy), duration_text(start)));
    }
};

} // namespace

std::string gantt_svg(std::span<const runtime::Schedule> ranks) {
    std::vector<Lane> lanes;
    double nanoseconds = 1;
    std::size_t count = 0;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
        for (Lane& lane : lanes_of(ranks[rank])) {
            lane.name.insert(0, ranks.size() > 1 ? fmt::format("rank {}, ", rank) : "");
            lanes.push_back(std::move(lane));
        }
        nanoseconds = std::max(nanoseconds, ranks[rank].seconds() * 1e9);
        count += ranks[rank].tasks().size();
    }
    const std::size_t most_bars = std::max<std::size_t>(4000 / lanes.size(), 100);
    const double pitch = lanes.size() <= 8 ? 32 : 22;
    double names = 0;
    for (const Lane& lane : lanes) {
        names = std::max(names, Svg::width_of(lane.name) + 12);
    }
    const std::vector<Swatch> legend = legend_of(lanes);
    const Box plot{Svg::margin + names, std::max(Svg::top, Svg::legend_end(legend)) + 8,
                   Svg::width - 2 * Svg::margin - 44 - names,
                   pitch * static_cast<double>(lanes.size())};
    Svg svg(
        plot.bottom() + Svg::foot, "Trace of " + title_of(ranks.front()),
        fmt::format("{} task{} in {}", count, count == 1 ? "" : "s", duration_text(nanoseconds)),
        legend);
    const bool in_seconds = nanoseconds >= 5e9;
    svg.axis(plot, nanoseconds / (in_seconds ? 1e9 : 1e6), in_seconds ? "seconds" : "milliseconds");
    svg.text(Svg::width - Svg::margin, plot.y - 8, "busy", Svg::Align::end);

    Box tasks{plot.x, plot.y + 2, plot.width, pitch - 9};
    for (const Lane& lane : lanes) {
        const double middle = tasks.y + tasks.height / 2;
        svg.text(Svg::margin, middle, lane.name);
        svg.text(Svg::width - Svg::margin, middle,
                 fmt::format("{:.0f}%", 100 * Stretch(lane.busy).busy / nanoseconds),
                 Svg::Align::end);
        svg.box(tasks, "#f0f2f5");
        Strip{tasks, nanoseconds, most_bars, false, lane.actor < Actor::caller ? "tasks" : "pieces"}
            .draw(svg, lane.busy);
        const Box waits{plot.x, tasks.bottom() + 1, plot.width, 4};
        Strip{waits, nanoseconds, most_bars, true}.draw(svg, lane.waits);
        tasks.y += pitch;
    }
    return svg.finish();
}

} // namespace windrow::lab
