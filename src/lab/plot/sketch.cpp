// A plot in a terminal. A character is two by four Braille dots; where colours cannot tell the keys
// apart, it is a key's sign instead.
#include <cmath>

#include "src/io/strings.hpp"
#include "src/io/text/terminal.hpp"
#include "src/lab/plot/scales.hpp"

namespace windrow::lab::plot {
namespace {

constexpr std::string_view key_signs = "*+ox#@%&=~abcdefghij.";
// Of the 256 that terminals have.
constexpr std::array<int, Plot::most_keys + 1> key_colours{33,  208, 34,  160, 99,  37,  169,
                                                           130, 142, 60,  111, 215, 114, 210,
                                                           183, 116, 218, 180, 185, 67,  248};
static_assert(key_signs.size() == key_colours.size());

struct Pen {
    bool coloured;
    bool signs;

    std::string operator()(std::size_t key, unsigned dots) const {
        const char32_t braille = 0x2800 + dots;
        const std::string sign =
            signs ? std::string(1, key_signs[key])
                  : io::from_utf32({reinterpret_cast<const char*>(&braille), sizeof braille})
                        .value_or("");
        return coloured ? fmt::format("\x1b[38;5;{}m{}\x1b[0m", key_colours.at(key), sign) : sign;
    }
};

class Canvas {
public:
    Canvas(int columns, int rows)
        : columns_(columns), rows_(rows), cells_(std::size_t(columns) * rows) {}

    void draw(const Curve& curve, std::size_t key, const Scale& across, const Scale& up) {
        double from_x = NAN;
        double from_y = NAN;
        for (const Point& point : curve.points(across.from, across.to, 2 * columns_)) {
            const double x = across.share(point.x) * (2 * columns_ - 1);
            const double y = dot_row(up.share(point.y));
            const bool joined = std::isfinite(from_y + y);
            const int steps =
                joined ? int(std::max(std::abs(x - from_x), std::abs(y - from_y))) + 1 : 1;
            for (int step = 0; step < steps && std::isfinite(y); ++step) {
                const double back = double(step) / steps;
                set(std::lround(joined ? std::lerp(x, from_x, back) : x),
                    std::lround(joined ? std::lerp(y, from_y, back) : y), key);
            }
            from_x = x;
            from_y = y;
        }
    }

    double dot_row(double share) const { return (1 - share) * (4 * rows_ - 1); }

    std::string line(int row, const Pen& pen) const {
        std::string text;
        for (const auto& [key, dots] :
             std::span(cells_).subspan(std::size_t(row) * columns_, columns_)) {
            text += dots != 0 ? pen(key, dots) : " ";
        }
        return text.erase(text.find_last_not_of(' ') + 1);
    }

private:
    void set(long x, long y, std::size_t key) {
        constexpr std::array<unsigned, 8> bits{0x01, 0x02, 0x04, 0x40, 0x08, 0x10, 0x20, 0x80};
        auto& cell = cells_.at(y / 4 * columns_ + x / 2);
        cell = {key, cell.second | bits.at(x % 2 * 4 + y % 4)};
    }

    int columns_;
    int rows_;
    std::vector<std::pair<std::size_t, unsigned>> cells_; // the topmost key, and the dots
};

std::string legend_lines(const Plot& plot, std::size_t columns, const Pen& pen) {
    std::string text;
    for (std::size_t key = 0, used = 0; key < plot.legend.size(); ++key) {
        const std::size_t width = io::displayed(plot.legend[key]).width + 4;
        const bool wraps = key > 0 && used + width > columns;
        used = (wraps ? 0 : used) + width;
        text += fmt::format("{}{} {}",
                            wraps     ? "\n"
                            : key > 0 ? "  "
                                      : "",
                            pen(key, 0xff), plot.legend[key]);
    }
    return text.empty() ? text : text + "\n";
}

std::string axis_lines(const Scale& across, std::size_t left, int columns) {
    std::vector<std::string_view> rule(columns, "─");
    std::string labels;
    for (const auto& [value, text] : across.marks) {
        const std::size_t column = std::lround(across.share(value) * (2 * columns - 1)) / 2;
        const std::size_t middle = left + 2 + column;
        const std::size_t start = std::min(middle - std::min(middle, text.size() / 2),
                                           std::max(left + 2 + columns, text.size()) - text.size());
        if (labels.empty() || start > labels.size()) {
            rule.at(column) = "┬";
            labels.append(start - labels.size(), ' ') += text;
        }
    }
    return fmt::format("{:{}} └{}\n{}\n", "", left, fmt::join(rule, ""), labels);
}

} // namespace

std::string sketch(const Plot& plot, int columns, bool coloured) {
    const int rows = plot.panels.size() == 1 ? 16 : plot.panels.size() == 2 ? 10 : 7;
    const Pen pen{coloured, !coloured && plot.legend.size() > 1};
    std::vector<Scale> ups;
    std::size_t left = 1;
    for (const Panel& panel : plot.panels) {
        for (const Scale::Mark& mark : ups.emplace_back(y_scale(panel, rows / 2)).marks) {
            left = std::max(left, mark.text.size());
        }
    }
    const int width = std::max(columns - int(left) - 2, 10);
    const Scale across = x_scale(plot, std::max(width / 12, 2));
    std::string text = plot.subtitle() + "\n" + legend_lines(plot, columns, pen);
    for (std::size_t p = 0; p < plot.panels.size(); ++p) {
        Canvas canvas(width, rows);
        for (std::size_t key = plot.panels[p].curves.size(); key-- > 0;) {
            canvas.draw(plot.panels[p].curves[key], key, across, ups[p]);
        }
        std::vector<std::string_view> labels(rows);
        for (const auto& [value, label] : ups[p].marks) {
            labels.at(std::lround(canvas.dot_row(ups[p].share(value))) / 4) = label;
        }
        text += fmt::format("\n{}\n", plot.panels[p].name);
        for (int row = 0; row < rows; ++row) {
            text += fmt::format("{:>{}} {}{}\n", labels[row], left, labels[row].empty() ? "│" : "┤",
                                canvas.line(row, pen));
        }
        text += axis_lines(across, left, width);
    }
    return text;
}

} // namespace windrow::lab::plot
