// Lists the windows of a series whose rows have all come. There is a lister for each kind.
#pragma once

#include <memory>

#include "src/engine/table/held_rows.hpp"

namespace windrow::engine {

// Results come out by rank, and then by tie.
using Order = std::pair<std::int64_t, std::int64_t>;

// Windows, series by series. A rolling window has only a rank: the number of its input row.
struct Listing {
    struct Group {
        std::int64_t series;
        std::int64_t end; // of its outputs
    };

    bool with_current = false;
    std::vector<Group> groups;
    Tape<Span> ranges;
    Tape<std::int64_t> current; // each rolling window's own row, if `with_current`
    Tape<std::int64_t> rank;
    Tape<std::int64_t> tie;
    Tape<std::int64_t> start;
    Tape<std::int64_t> end;
    Order pending{dusk, dusk}; // no result that is still to be listed comes before this
    bool cut = false;          // a series has more than its quota

    void add(Span range, Order order, Span label) {
        ranges.push_back(range);
        rank.push_back(order.first);
        tie.push_back(order.second);
        start.push_back(label.lo);
        end.push_back(label.hi);
    }
    // Makes room for rolling windows, which are set later.
    void add_rolling(std::int64_t count) {
        ranges.resize(ranges.size() + count);
        rank.resize(ranges.size());
        current.resize(with_current ? ranges.size() : 0);
    }
    void set_rolling(std::int64_t output, Span range, std::int64_t own, std::int64_t number) const {
        ranges[output] = range;
        rank[output] = number;
        if (with_current) {
            current[output] = own;
        }
    }
    auto group_of(std::int64_t output) const {
        return std::partition_point(groups.begin(), groups.end(),
                                    [&](const Group& group) { return group.end <= output; });
    }
    void await(Order order) { pending = std::min(pending, order); }
};

// How far the input has come.
struct Horizon {
    std::int64_t watermark = dusk; // no row will come with an earlier time
    bool ended = false;
    std::int64_t quota = 0; // of windows that a series may list, beyond one for each held row
    std::int64_t outputs_end = dusk; // of a Portion
};

// A series with its times and row numbers. Those that are not held read as the next that is: a
// hole lies only where that makes no difference.
class SeriesView {
public:
    SeriesView(Series& of, std::int64_t number, const std::int64_t* times,
               const std::int64_t* numbers, std::int64_t watermark);

    std::int64_t time(std::int64_t row) const { return times_ != nullptr ? times_[place(row)] : 0; }
    std::int64_t number(std::int64_t row) const { return numbers_[place(row)]; }
    // The first row from `row` on whose time is at least `least`, or the end.
    std::int64_t first_from(std::int64_t least, std::int64_t row) const;
    // The least number of the rows from `row` on, or `dusk`.
    std::int64_t least_number(std::int64_t row) const;

    Series& series;
    std::int64_t id;
    std::int64_t settled; // the rows before this have their final positions

private:
    std::int64_t place(std::int64_t row) const {
        return row < hole_start_ ? series.place_of(std::max(row, series.rows.lo))
                                 : std::max(row, known_) + shift_;
    }

    const std::int64_t* times_;
    const std::int64_t* numbers_;
    std::int64_t hole_start_;
    std::int64_t known_; // all rows from this one on are held
    std::int64_t shift_;
};

// What the windows that are not listed yet need of a series.
struct Need {
    std::int64_t from;
    Span whole = {}; // each holds all of these rows, or none
};

class Lister {
public:
    virtual ~Lister() = default;

    virtual void begin(const Horizon& horizon) { horizon_ = horizon; }
    // Adds the ranges and labels. What it returns is of no use while the listing is cut.
    virtual Need list(const SeriesView& rows, Listing& listing) = 0;
    // Rolling windows are as many as rows, so `list` only counts them, and leaves the series'
    // `next` after the last. This sets `outputs`, of which the first is the series' window `first`.
    // Several listers may do that at once.
    virtual void fill(SeriesView /*rows*/, std::int64_t /*first*/, Span /*outputs*/,
                      const Listing& /*listing*/) {}

protected:
    Horizon horizon_;
};

std::unique_ptr<Lister> make_lister(const Query& query);

// Some times that together hold the rolling windows of all rows from time `first` to time `last`,
// and some that each of those windows holds.
struct Reach {
    Span hull;
    Span core;
};
Reach rolling_reach(const Query& query, std::int64_t first, std::int64_t last);

// The times in the rolling window of a row at time 0, if every row's has the same shape.
std::optional<Span> fixed_reach(const Query& query);

} // namespace windrow::engine
