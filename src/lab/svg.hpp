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

class Svg {
public:
    enum class Align { start, middle, end };

    static constexpr double width = 960;
    static constexpr double margin = 20;
    // Where a drawing may begin, below the titles and the legend, and what its axis needs below it.
    static constexpr double top = 88;
    static constexpr double foot = 52;
    static constexpr std::string_view ink = "#24292f";

    Svg(double height, std::string_view title, std::string_view subtitle,
        const std::vector<Swatch>& legend);

    // An estimate, since the viewer chooses the font.
    static double width_of(std::string_view text) { return 7 * static_cast<double>(text.size()); }

    void box(Box box, std::string_view colour, std::string_view tooltip = {});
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
