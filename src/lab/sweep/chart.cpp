#include "src/lab/sweep/chart.hpp"

#include <fmt/ranges.h>

#include "src/lab/svg.hpp"
#include "src/lab/sweep/summary.hpp"

namespace windrow::lab::sweep {
namespace {

constexpr Swatch cpu_swatch{"share of tasks on cores", "#6fa3d8"};
constexpr Swatch cuda_swatch{"share of tasks on GPUs", "#7cbf6b"};
constexpr Swatch bound_swatch{"what no schedule can beat", "#d62f2f"};
constexpr double bar_pitch = 22;

std::string group_of(const Setting& setting) {
    return fmt::format("{} data, {} CPU + {} CUDA{}", setting.data_name(), setting.mix.cpus,
                       setting.mix.gpus,
                       setting.rate == all_at_once ? "" : ", rate " + setting.rate_name());
}

std::string label_of(const Point& point, const Design& design) {
    std::vector<std::string> parts = assignments(design, point.setting.values);
    parts.insert(parts.begin(), point.setting.policy);
    if (const std::int64_t asked = point.setting.partition_rows; design.partition_rows.size() > 1) {
        const std::string rows = count_text(
            point.repeats.empty() ? asked : point.repeats.front().queries.front().partition_rows);
        parts.push_back(asked == 0 ? "auto (" + rows + ")" : rows);
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

// Lengths are in the unit of the axis.
struct Bar {
    const Point* point;
    std::string group;
    std::string label;
    Timing length = {};
    double bound = 0;
};

std::vector<Bar> bars_of(const Design& design, const Findings& findings, bool of_latency) {
    const auto rate = [&](double seconds) {
        return gigabytes_per_second(findings.subject.bytes, seconds);
    };
    std::vector<Bar> bars;
    for (const Point& point : findings.points) {
        Bar bar{&point, group_of(point.setting), label_of(point, design)};
        if (point.status == Status::ok && of_latency) {
            const Timing tail = Timing::of(point.scores());
            bar.length = {tail.median * 1e3, tail.least * 1e3, tail.most * 1e3};
        } else if (point.status == Status::ok) {
            const Timing timing = point.timing();
            bar.length = {rate(timing.median), rate(timing.most), rate(timing.least)};
            bar.bound = rate(shared_bound(findings, point));
        }
        const auto last_alike = std::find_if(
            bars.rbegin(), bars.rend(), [&](const Bar& other) { return other.group == bar.group; });
        bars.insert(last_alike == bars.rend() ? bars.end() : last_alike.base(), bar);
    }
    return bars;
}

// `row` spans the axis, which ends at `most`.
void draw_bar(Svg& svg, Box row, double most, const Bar& bar) {
    const double middle = row.y + row.height / 2;
    svg.text(row.x - 8, middle, bar.label, Svg::Align::end);
    if (bar.point->status != Status::ok) {
        return svg.text(row.x + 6, middle, bar.point->status == Status::hung ? "hung" : "failed");
    }
    const double scale = row.width / most;
    const Repeat& typical = bar.point->typical();
    const double value = bar.length.median;
    const double on_cores =
        value * scale * static_cast<double>(typical.cpu_tasks) /
        static_cast<double>(std::max<std::int64_t>(typical.cpu_tasks + typical.cuda_tasks, 1));
    const std::string tooltip =
        fmt::format("{:.3f} ms; {} tasks on cores and {} on GPUs", bar.point->timing().median * 1e3,
                    typical.cpu_tasks, typical.cuda_tasks);
    svg.box({row.x, row.y + 3, on_cores, row.height - 6}, cpu_swatch.colour, tooltip);
    svg.box({row.x + on_cores, row.y + 3, value * scale - on_cores, row.height - 6},
            cuda_swatch.colour, tooltip);
    if (bar.bound > 0 && bar.bound <= most) {
        svg.box({row.x + bar.bound * scale - 1, row.y, 2, row.height}, bound_swatch.colour);
    }
    const double left = row.x + bar.length.least * scale;
    const double right = row.x + bar.length.most * scale;
    svg.box({left, middle - 0.5, right - left, 1}, Svg::ink);
    for (const double x : {left, right}) {
        svg.box({x - 0.5, middle - 4, 1, 8}, Svg::ink);
    }
    svg.text(row.right() + 44, middle,
             fmt::format("{:.{}f}", value,
                         value < 10    ? 2
                         : value < 100 ? 1
                                       : 0),
             Svg::Align::end);
}

} // namespace

std::string chart_svg(const Design& design, const Findings& findings) {
    const bool of_latency = std::ranges::all_of(design.rates, [](auto rate) { return rate > 0; });
    const std::vector<Bar> bars = bars_of(design, findings, of_latency);
    const auto begins_group = [&](std::size_t i) {
        return i == 0 || bars[i].group != bars[i - 1].group;
    };
    double rows = 0;
    double most = 1e-9;
    double labels = 0;
    for (std::size_t i = 0; i < bars.size(); ++i) {
        rows += begins_group(i) ? 2 : 1;
        // A bound that is far off would leave no room for the bars.
        most =
            std::max({most, bars[i].length.most, std::min(bars[i].bound, 3 * bars[i].length.most)});
        labels = std::max({labels, Svg::width_of(bars[i].label), Svg::width_of(bars[i].group)});
    }
    const double left = Svg::margin + std::min(labels, Svg::width / 2) + 16;
    const Box plot{left, Svg::top, Svg::width - Svg::margin - 44 - left, rows * bar_pitch};
    std::vector legend{cpu_swatch, cuda_swatch};
    legend.insert(legend.end(), of_latency ? 0 : 1, bound_swatch);
    Svg svg(plot.bottom() + Svg::foot, findings.subject.title,
            fmt::format("{}The median of {} run{}, with a line from the worst to the best",
                        design.machine ? "Simulated on " + design.machine->name + ". " : "",
                        design.repeats, design.repeats == 1 ? "" : "s"),
            legend);
    svg.axis(plot, most,
             of_latency ? "99th percentile of latency, in milliseconds" : "GB of input per second");

    Box row{plot.x, plot.y, plot.width, bar_pitch};
    for (std::size_t i = 0; i < bars.size(); ++i, row.y += bar_pitch) {
        if (begins_group(i)) {
            svg.heading(Svg::margin, row.y + bar_pitch * 0.6, bars[i].group);
            row.y += bar_pitch;
        }
        draw_bar(svg, row, most, bars[i]);
    }
    return svg.finish();
}

} // namespace windrow::lab::sweep
