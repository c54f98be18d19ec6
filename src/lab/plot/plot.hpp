// A query's results against time or row: a panel for each result, and a curve for each key.
#pragma once

#include <cmath>
#include <deque>
#include <map>

#include "src/io/writer.hpp"

namespace windrow::lab::plot {

struct Point {
    long double x; // which holds any number of ticks
    double y;
};

// Any number of points in any order, of which it keeps the lowest and the highest in each of a few
// thousand stretches of x. So no spike is lost.
class Curve {
public:
    // A y that is not finite makes a gap, where no other point is near.
    void add(Point point);
    // From left to right, with at most two points in each of `columns` parts of that range.
    std::vector<Point> points(long double left, long double right, int columns) const;

private:
    struct Bin {
        bool used = false;
        Point low = {0, NAN};
        Point high = {0, NAN};

        void add(Point point);
    };

    long double origin_ = 0;
    double width_ = 0; // of a bin; 0 while all points have one x
    std::int64_t first_ = 0;
    std::deque<Bin> bins_;
};

struct Panel {
    std::string name;
    std::size_t column;
    std::vector<Curve> curves = {}; // by key
    double least = INFINITY;
    double most = -INFINITY;
};

class Plot {
public:
    // Further keys share one more curve.
    static constexpr std::size_t most_keys = 20;
    static constexpr std::size_t most_panels = 12;

    // `keys` and `x` are among the columns, which end in `results`. Without `x`, the rows count.
    Plot(const std::vector<io::OutputColumn>& columns, const std::vector<std::size_t>& keys,
         std::optional<std::size_t> x, std::size_t results, const io::Notice& notice);

    void add(const Batch& batch);

    std::string title() const;
    std::string subtitle() const;

    io::OutputColumn x{"row", Type::i64};
    long double left = INFINITY;
    long double right = -INFINITY;
    std::vector<Panel> panels;
    std::vector<std::string> legend; // empty without keys

private:
    std::size_t key_of(const Batch& batch, std::int64_t row);

    std::vector<std::pair<std::size_t, io::OutputColumn>> keys_;
    std::optional<std::size_t> x_column_;
    std::map<std::string, std::size_t> known_keys_;
    std::string key_;
    std::int64_t rows_ = 0;
};

std::string picture(const Plot& plot); // in SVG
// For a terminal of that many columns.
std::string sketch(const Plot& plot, int columns, bool coloured);

} // namespace windrow::lab::plot
