// A plot in SVG.
#include <cmath>

#include "src/io/text/terminal.hpp"
#include "src/lab/plot/scales.hpp"
#include "src/lab/svg.hpp"

namespace windrow::lab::plot {
namespace {

constexpr std::array<std::string_view, Plot::most_keys + 1> colours{
    "#1f6fc5", "#e0730b", "#2a9446", "#cf2f3c", "#8552c4", "#12a0a8", "#d0479f",
    "#8a5a2b", "#a39a00", "#343a46", "#7fb2ee", "#f3b26b", "#84cf8f", "#f09399",
    "#bfa3e8", "#7ed5d9", "#eba5d3", "#c7a27f", "#d6d05a", "#5c6fa0", "#c4c9cf"};

constexpr double panel_gap = 34;

void draw_panel(Svg& svg, const Box& box, const Panel& panel, const Scale& across,
                const Scale& up) {
    svg.heading(box.x, box.y - 12, panel.name);
    for (const auto& [value, text] : across.marks) {
        svg.box({box.x + box.width * across.share(value) - 0.5, box.y, 1, box.height + 4},
                Svg::grid);
    }
    for (const auto& [value, text] : up.marks) {
        const double y = box.bottom() - box.height * up.share(value);
        svg.box({box.x - 4, y - 0.5, box.width + 4, 1}, Svg::grid);
        svg.text(box.x - 8, y, text, Svg::Align::end);
    }
    // The first keys lie on top.
    for (std::size_t key = panel.curves.size(); key-- > 0;) {
        std::vector<std::pair<double, double>> line;
        for (const auto& [x, y] :
             panel.curves[key].points(across.from, across.to, int(box.width))) {
            line.emplace_back(box.x + box.width * across.share(x),
                              box.bottom() - box.height * up.share(y));
        }
        svg.line(line, colours.at(key));
    }
}

} // namespace

std::string picture(const Plot& plot) {
    std::vector<Swatch> legend;
    for (const std::string& name : plot.legend) {
        legend.push_back({name, colours.at(legend.size())});
    }
    const double height = plot.panels.size() == 1 ? 340 : plot.panels.size() < 4 ? 170 : 120;
    std::vector<Scale> ups;
    double left = 0;
    for (const Panel& panel : plot.panels) {
        for (const Scale::Mark& mark : ups.emplace_back(y_scale(panel, int(height) / 36)).marks) {
            left = std::max(left, Svg::margin + Svg::width_of(mark.text) + 8);
        }
    }
    const double top = Svg::legend_end(legend) + panel_gap;
    const double bottom = top + double(plot.panels.size()) * (height + panel_gap) - panel_gap;
    Svg svg(bottom + Svg::foot, plot.title(), plot.subtitle(), legend);
    const Scale across = x_scale(plot, 8);
    Box box{left, top, Svg::width - 2 * Svg::margin - left, height};
    for (std::size_t p = 0; p < plot.panels.size(); ++p, box.y += height + panel_gap) {
        draw_panel(svg, box, plot.panels[p], across, ups[p]);
    }
    for (const auto& [value, text] : across.marks) {
        svg.text(box.x + box.width * across.share(value), bottom + 14, text, Svg::Align::middle);
    }
    svg.text(box.x + box.width / 2, bottom + 34, io::displayed(plot.x.name, 60).text,
             Svg::Align::middle);
    return svg.finish();
}

} // namespace windrow::lab::plot
