#include "src/lab/svg.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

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

// 1, 2 or 5 times a power of ten.
double tick_step(double most) {
    constexpr double most_ticks = 10;
    const double power = std::pow(10, std::floor(std::log10(most / most_ticks)));
    for (const double factor : {1, 2, 5}) {
        if (most <= factor * power * most_ticks) {
            return factor * power;
        }
    }
    return 10 * power;
}

} // namespace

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
    double x = margin;
    for (const auto& [name, colour] : legend) {
        box({x, 64, 12, 12}, colour);
        text(x + 17, 70, name);
        x += 32 + width_of(name);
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
    const double step = tick_step(most);
    for (int tick = 0; tick * step <= most; ++tick) {
        const double x = plot.x + plot.width * tick * step / most;
        box({x - 0.5, plot.y, 1, plot.height + 4}, "#d8dee4");
        text(x, plot.bottom() + 14, fmt::format("{:g}", tick * step), Align::middle);
    }
    text(plot.x + plot.width / 2, plot.bottom() + 34, name, Align::middle);
}

} // namespace windrow::lab
