#include "tests/engine/table_reference.hpp"

#include <map>

namespace windrow::test {
namespace {

using engine::Anchor;
using engine::Closed;
using engine::Shape;

// The windows of one series.
class Definitions {
public:
    Definitions(const engine::Query& query, const Table& table, const Numbers& rows,
                std::size_t series)
        : window_(query.window), rows_(rows), series_(series), key_(table.keys[rows[0]]) {
        for (const std::int64_t row : rows) {
            times_.push_back(query.timing ? table.times[row] : 0);
        }
    }

    std::vector<Expected> windows() {
        window_.gap ? sessions() : window_.every ? buckets() : window_.span ? rolling() : of_rows();
        return found_;
    }

private:
    // Twice the time, so that half a width is whole.
    std::int64_t rows_before(std::int64_t twice, bool inclusive) const {
        return std::partition_point(
                   times_.begin(), times_.end(),
                   [&](std::int64_t t) { return inclusive ? 2 * t <= twice : 2 * t < twice; }) -
               times_.begin();
    }

    void add_bucket(std::int64_t rank, Rows label, Rows rows) {
        found_.push_back({{1, rank, static_cast<std::int64_t>(series_)},
                          {key_, label.lo, label.hi},
                          series_,
                          rows});
    }

    void of_rows() {
        std::int64_t first = 0;
        for (const Rows rows : windows_of(window_, std::ssize(rows_))) {
            add_bucket(rows.lo, rows, rows);
            Expected& added = found_.back();
            const std::int64_t end =
                first + (window_.width == ops::endless ? window_.step : window_.width);
            if (window_.shape == Shape::rolling) {
                added = {{rows_[first]}, {rows_[first]}, series_, rows};
            } else if (window_.shape == Shape::whole) {
                added.labels = {key_};
            } else if (end == rows.hi) {
                added.order = {0, times_[end - 1], rows_[end - 1]};
            }
            first += window_.step;
        }
    }

    void rolling() {
        const std::int64_t width = window_.span->nanoseconds;
        bool left = window_.closed == Closed::left || window_.closed == Closed::both;
        bool right = window_.closed == Closed::right || window_.closed == Closed::both;
        std::int64_t ahead = window_.anchor == Anchor::centred ? width : 0;
        if (window_.anchor == Anchor::forward) {
            ahead = 2 * width;
            std::swap(left, right);
        }
        for (std::size_t i = 0; i < rows_.size(); i += window_.step) {
            const std::int64_t end = 2 * times_[i] + ahead;
            found_.push_back({{rows_[i]},
                              {rows_[i]},
                              series_,
                              {rows_before(end - 2 * width, !left), rows_before(end, right)}});
        }
    }

    void buckets() {
        const std::int64_t step = window_.every->nanoseconds;
        const std::int64_t width = window_.span.value_or(*window_.every).nanoseconds;
        const bool right = window_.bucket_closed == Closed::right;
        std::vector<std::pair<Rows, Rows>> all;
        for (std::int64_t start =
                 ((times_[0] - width) / step - 2) * step + window_.offset.nanoseconds % step;
             start <= times_.back(); start += step) {
            const Rows rows{rows_before(2 * start, right), rows_before(2 * (start + width), right)};
            if (rows.lo < rows.hi || (window_.fill && !all.empty())) {
                all.push_back({{start, start + width}, rows});
            }
        }
        while (!all.empty() && all.back().second.lo == all.back().second.hi) {
            all.pop_back();
        }
        for (const auto& [label, rows] : all) {
            window_.span ? add_bucket(label.lo, label, rows)
                         : add_bucket(label.lo, {all[0].first.lo, label.hi}, {0, rows.hi});
        }
    }

    void sessions() {
        const std::int64_t gap = window_.gap->nanoseconds;
        for (std::int64_t first = 0, end = 1; first < std::ssize(rows_); ++end) {
            if (end == std::ssize(rows_) || times_[end] - times_[end - 1] > gap) {
                add_bucket(times_[first], {times_[first], times_[end - 1] + gap}, {first, end});
                first = end;
            }
        }
    }

    const engine::Window& window_;
    const Numbers& rows_;
    std::size_t series_;
    std::int64_t key_;
    Numbers times_;
    std::vector<Expected> found_;
};

} // namespace

std::vector<Numbers> series_of(const Table& table, bool timed) {
    std::map<std::int64_t, std::size_t> seen;
    std::vector<Numbers> all;
    for (std::size_t row = 0; row < table.keys.size(); ++row) {
        const std::size_t series = seen.try_emplace(table.keys[row], seen.size()).first->second;
        all.resize(seen.size());
        all[series].push_back(static_cast<std::int64_t>(row));
    }
    for (Numbers& rows : all) {
        std::stable_sort(rows.begin(), rows.end(), [&](std::int64_t a, std::int64_t b) {
            return timed && table.times[a] < table.times[b];
        });
    }
    return all;
}

Column picked(const Column& column, const Numbers& rows) {
    Column result{column.type, {}, {}};
    for (const std::int64_t row : rows) {
        result.words.push_back(column.words[row]);
        result.present.push_back(column.present[row]);
    }
    return result;
}

std::vector<Expected> expected_of(const engine::Query& query, const Table& table,
                                  const std::vector<Numbers>& series) {
    std::vector<Expected> all;
    for (std::size_t s = 0; s < series.size(); ++s) {
        const std::vector<Expected> windows = Definitions(query, table, series[s], s).windows();
        all.insert(all.end(), windows.begin(), windows.end());
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Expected& a, const Expected& b) { return a.order < b.order; });
    return all;
}

} // namespace windrow::test
