#include "src/lab/sweep/chart.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/ranges.h>

#include "src/lab/svg.hpp"

namespace windrow::lab::sweep {
namespace {

constexpr Swatch cpu_swatch{"share of tasks on cores", "#6fa3d8"};
constexpr Swatch cuda_swatch{"share of tasks on GPUs", "#7cbf6b"};
constexpr double bar_pitch = 22;

std::string count_text(std::int64_t count) {
    const auto bits = static_cast<std::uint64_t>(count);
    return count >= 4096 && std::has_single_bit(bits) ? fmt::format("2^{}", std::countr_zero(bits))
                                                      : std::to_string(count);
}

std::string title_of(const Workload& workload) {
    constexpr std::array commands{"reduce", "rolling", "bucket"};
    const engine::Window& window = workload.plan->query.window;
    std::string title = fmt::format("{} -a {}", commands.at(static_cast<std::size_t>(window.shape)),
                                    fmt::join(workload.plan->query.aggregates, ","));
    if (window.width < ops::endless) {
        title += fmt::format(" -w {}", count_text(window.width));
    }
    const engine::Columns& columns = workload.plan->columns;
    return fmt::format("{}: {} rows of {}", title, count_text(workload.rows()),
                       columns.size() == 1 ? std::string(name_of(columns.front().type))
                                           : fmt::format("{} columns", columns.size()));
}

std::string group_of(const Point& point) {
    const Setting& setting = point.setting;
    return fmt::format("{} data, {} CPU + {} CUDA", setting.data_name(), setting.mix.cpus,
                       setting.mix.gpus);
}

std::string label_of(const Point& point, const Design& design) {
    if (design.partition_rows.size() == 1) {
        return point.setting.policy;
    }
    const std::string rows = count_text(point.typical.partition_rows);
    return fmt::format("{}, {}", point.setting.policy,
                       point.setting.partition_rows == 0 ? "auto (" + rows + ")" : rows);
}

// `row` spans the axis, which has `scale` pixels for each GB/s.
void draw_point(Svg& svg, Box row, double scale, const Workload& workload, const Point& point) {
    const Repeat& typical = point.typical;
    const double rate = workload.rate(point.timing.median);
    const double length = rate * scale;
    const double on_cores = length * static_cast<double>(typical.cpu_tasks) /
                            static_cast<double>(typical.cpu_tasks + typical.cuda_tasks);
    const std::string tooltip =
        fmt::format("{:.3f} ms; {} tasks on cores and {} on GPUs", point.timing.median * 1e3,
                    typical.cpu_tasks, typical.cuda_tasks);
    svg.box({row.x, row.y + 3, on_cores, row.height - 6}, cpu_swatch.colour, tooltip);
    svg.box({row.x + on_cores, row.y + 3, length - on_cores, row.height - 6}, cuda_swatch.colour,
            tooltip);

    const double middle = row.y + row.height / 2;
    const double slowest = row.x + workload.rate(point.timing.most) * scale;
    const double fastest = row.x + workload.rate(point.timing.least) * scale;
    svg.box({slowest, middle - 0.5, fastest - slowest, 1}, Svg::ink);
    for (const double x : {slowest, fastest}) {
        svg.box({x - 0.5, middle - 4, 1, 8}, Svg::ink);
    }
    svg.text(fastest + 6, middle, fmt::format("{:.{}f}", rate, rate < 10 ? 2 : rate < 100 ? 1 : 0));
}

} // namespace

std::string chart_svg(const Workload& workload, const Design& design,
                      const std::vector<Point>& points) {
    std::vector<Point> sorted = points;
    std::stable_sort(sorted.begin(), sorted.end(), [](const Point& a, const Point& b) {
        return a.setting.data < b.setting.data;
    });
    const auto begins_group = [&](std::size_t i) {
        return i == 0 || group_of(sorted[i]) != group_of(sorted[i - 1]);
    };
    double rows = 0;
    double most = 0;
    double labels = 0;
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        rows += begins_group(i) ? 2 : 1;
        most = std::max(most, workload.rate(sorted[i].timing.least));
        labels = std::max({labels, Svg::width_of(label_of(sorted[i], design)),
                           Svg::width_of(group_of(sorted[i]))});
    }
    const double left = Svg::margin + labels + 16;
    const Box plot{left, Svg::top, Svg::width - Svg::margin - 40 - left, rows * bar_pitch};
    Svg svg(plot.bottom() + Svg::foot, title_of(workload),
            fmt::format("The median of {} run{}, with a line from the slowest to the fastest",
                        design.repeats, design.repeats == 1 ? "" : "s"),
            {cpu_swatch, cuda_swatch});
    svg.axis(plot, most, "GB of input per second");

    Box row{plot.x, plot.y, plot.width, bar_pitch};
    for (std::size_t i = 0; i < sorted.size(); ++i, row.y += bar_pitch) {
        if (begins_group(i)) {
            svg.heading(Svg::margin, row.y + bar_pitch * 0.6, group_of(sorted[i]));
            row.y += bar_pitch;
        }
        svg.text(row.x - 8, row.y + bar_pitch / 2, label_of(sorted[i], design), Svg::Align::end);
        draw_point(svg, row, plot.width / most, workload, sorted[i]);
    }
    return svg.finish();
}

} // namespace windrow::lab::sweep
