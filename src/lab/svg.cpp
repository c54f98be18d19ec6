#include "src/lab/svg.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "src/io/text/terminal.hpp"

namespace windrow::lab {
namespace {

std::string xml_text(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        const bool control = static_cast<unsigned char>(c) < ' ';
        escaped += c == '&'   ? "&amp;"
                   : c == '<' ? "&lt;"
                   : c == '>' ? "&gt;"
                              : std::string(1, control ? ' ' : c);
    }
    return escaped;
}

std::vector<Box> swatch_boxes(const std::vector<Swatch>& legend) {
    std::vector<Box> boxes;
    Box next{Svg::margin, 64, 12, 12};
    for (const auto& [name, colour] : legend) {
        if (next.x + 17 + Svg::width_of(name) > Svg::width - Svg::margin) {
            next = {Svg::margin, next.y + 18, 12, 12};
        }
        boxes.push_back(next);
        next.x += 32 + Svg::width_of(name);
    }
    return boxes;
}

} // namespace

long double round_step(long double length, int steps) {
    const long double power = std::pow(10.0L, std::floor(std::log10(length / steps)));
    for (const int factor : {1, 2, 5}) {
        if (length <= factor * power * steps) {
            return factor * power;
        }
    }
    return 10 * power;
}

double Svg::width_of(std::string_view text) {
    return 7 * static_cast<double>(io::displayed(text).width);
}

double Svg::legend_end(const std::vector<Swatch>& legend) {
    return legend.empty() ? 52 : swatch_boxes(legend).back().bottom();
}

Svg::Svg(double height, std::string_view title, std::string_view subtitle,
         const std::vector<Swatch>& legend)
    : text_(fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                        R"(viewBox="0 0 {0} {1}" font-family="Helvetica, Arial, sans-serif" )"
                        R"(font-size="12" fill="{2}">)"
                        "\n",
                        width, height, ink)) {
    box({0, 0, width, height}, "#ffffff");
    styled_text(margin, 24, title, R"( font-size="16" font-weight="bold")");
    styled_text(margin, 45, subtitle, R"( fill="#57606a")");
    const std::vector<Box> boxes = swatch_boxes(legend);
    for (std::size_t i = 0; i < legend.size(); ++i) {
        box(boxes[i], legend[i].colour);
        text(boxes[i].x + 17, boxes[i].y + 6, legend[i].name);
    }
}

void Svg::line(const std::vector<std::pair<double, double>>& points, std::string_view colour) {
    std::string path;
    std::string dots; // points by themselves, as the round ends of lines of no length
    const auto is_there = [&](std::size_t i) {
        return i < points.size() && !std::isnan(points[i].second);
    };
    for (std::size_t i = 0; i < points.size(); ++i) {
        const bool alone = !is_there(i - 1) && !is_there(i + 1);
        if (is_there(i)) {
            (alone ? dots : path) +=
                fmt::format("{}{:.1f} {:.1f}{}", is_there(i - 1) ? ' ' : 'M', points[i].first,
                            points[i].second, alone ? "h0" : "");
        }
    }
    for (const auto& [steps, thickness] : {std::pair{path, 1.3}, {dots, 4}}) {
        text_ += steps.empty()
                     ? ""
                     : fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" )"
                                   R"(stroke-linecap="round" stroke-linejoin="round"/>)"
                                   "\n",
                                   steps, colour, thickness);
    }
}

void Svg::box(Box box, std::string_view colour, std::string_view tooltip) {
    text_ += fmt::format(R"(<rect x="{:.5g}" y="{:.5g}" width="{:.5g}" height="{:.5g}" fill="{}")",
                         box.x, box.y, box.width, box.height, colour);
    text_ +=
        tooltip.empty() ? "/>\n" : fmt::format("><title>{}</title></rect>\n", xml_text(tooltip));
}

void Svg::text(double x, double y, std::string_view text, Align align) {
    constexpr std::array styles{"", R"( text-anchor="middle")", R"( text-anchor="end")"};
    styled_text(x, y, text, styles.at(static_cast<std::size_t>(align)));
}

void Svg::heading(double x, double y, std::string_view text) {
    styled_text(x, y, text, R"( font-weight="bold")");
}

void Svg::styled_text(double x, double y, std::string_view text, std::string_view style) {
    constexpr double baseline = 4;
    text_ += fmt::format("<text x=\"{:.5g}\" y=\"{:.5g}\"{}>{}</text>\n", x, y + baseline, style,
                         xml_text(text));
}

void Svg::axis(Box plot, double most, std::string_view name) {
    const auto step = static_cast<double>(round_step(most, 10));
    for (int tick = 0; tick * step <= most; ++tick) {
        const double x = plot.x + plot.width * tick * step / most;
        box({x - 0.5, plot.y, 1, plot.height + 4}, grid);
        text(x, plot.bottom() + 14, fmt::format("{:g}", tick * step), Align::middle);
    }
    text(plot.x + plot.width / 2, plot.bottom() + 34, name, Align::middle);
}

} // namespace windrow::lab
