// The few parts of SVG that the charts are made of. Lengths are in pixels, from the top left.
#pragma once

#include <string>
#include <vector>

namespace windrow::lab {

struct Box {
    double x;
    double y;
    double width;
    double height;

    double right() const { return x + width; }
    double bottom() const { return y + height; }
};

struct Swatch {
    std::string_view name;
    std::string_view colour;
};

// 1, 2 or 5 times a power of ten, of which at most `steps` cover that length.
long double round_step(long double length, int steps);

class Svg {
public:
    enum class Align { start, middle, end };

    static constexpr double width = 960;
    static constexpr double margin = 20;
    // Where a drawing may begin, below the titles and the legend, and what its axis needs below it.
    static constexpr double top = 88;
    static constexpr double foot = 52;
    static constexpr std::string_view ink = "#24292f";
    static constexpr std::string_view grid = "#d8dee4";

    Svg(double height, std::string_view title, std::string_view subtitle,
        const std::vector<Swatch>& legend);

    // An estimate, since the viewer chooses the font.
    static double width_of(std::string_view text);
    // The y below it. One that is too long takes several lines.
    static double legend_end(const std::vector<Swatch>& legend);

    void box(Box box, std::string_view colour, std::string_view tooltip = {});
    // Through the points. One with a NaN makes a gap.
    void line(const std::vector<std::pair<double, double>>& points, std::string_view colour);
    // `y` is the middle of the line.
    void text(double x, double y, std::string_view text, Align align = Align::start);
    void heading(double x, double y, std::string_view text);
    // Grid lines at round values across `plot`, which spans from 0 to `most`, and numbers below it.
    void axis(Box plot, double most, std::string_view name);

    std::string finish() const { return text_ + "</svg>\n"; }

private:
    void styled_text(double x, double y, std::string_view text, std::string_view style);

    std::string text_;
};

} // namespace windrow::lab
