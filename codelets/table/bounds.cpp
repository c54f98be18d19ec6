#include "codelets/table/bounds.hpp"

#include "codelets/table/parallel.hpp"

namespace windrow::ops::table {
namespace {

WINDROW_INLINE std::int64_t series_at(const OrderedTable& table, std::int64_t place) {
    return table.grouping.series != nullptr ? table.grouping.series[place] : 0;
}

WINDROW_INLINE Span places_in(const OrderedTable& table, std::int64_t series) {
    const std::int64_t* const offsets = table.grouping.offsets;
    return offsets != nullptr ? Span{offsets[series], offsets[series + 1]} : Span{0, table.rows};
}

WINDROW_INLINE std::int64_t opened_before(const OrderedTable& table, std::int64_t place) {
    return table.opened == nullptr || place == 0 ? place : table.opened[place - 1];
}

struct RowOfSeries {
    SeriesRows series;
    std::int64_t row;
};

WINDROW_INLINE RowOfSeries row_at(const OrderedTable& table, std::int64_t place) {
    const std::int64_t series = series_at(table, place);
    const Span places = places_in(table, series);
    const auto own = [&](const std::int64_t* all) {
        return all != nullptr ? all + places.lo : all;
    };
    const std::int64_t* const first_numbers = table.grouping.first_numbers;
    // Its end counts down from `max_time`, so that both ends are found by lowering them.
    const Span filled = table.filled != nullptr ? table.filled[series] : Span{};
    return {{places.size(),
             first_numbers != nullptr ? first_numbers[series] : 0,
             own(table.times),
             own(table.numbers),
             own(table.opened),
             {filled.lo, max_time - filled.hi}},
            place - places.lo};
}

// From each series' first bucket that holds a row, to its last. Buckets may leave gaps, so those
// need not hold its first and last rows.
void find_filled(OrderedTable table, TimeBuckets buckets, Device device) {
    fill_steps(&table.filled->lo, 2 * (table.grouping.series != nullptr ? table.rows : 1), max_time,
               0, device);
    for_each(device, table.rows, [=] WINDROW_SHARED(std::int64_t place) {
        const std::int64_t series = series_at(table, place);
        const Span own = buckets.holding(table.times[place]);
        const Span before =
            place > places_in(table, series).lo ? buckets.holding(table.times[place - 1]) : Span{};
        if (!own.empty() && (before.empty() || before.hi < own.hi)) {
            lower(reinterpret_cast<std::uint64_t*>(&table.filled[series].lo), own.lo);
            lower(reinterpret_cast<std::uint64_t*>(&table.filled[series].hi), max_time - own.hi);
        }
    });
}

template <class Kind> void count_opened(OrderedTable table, Kind kind, Device device) {
    const auto of_place = [=] WINDROW_SHARED(std::int64_t place) -> std::int64_t {
        const auto [series, row] = row_at(table, place);
        return kind.opened_by(series, row);
    };
    scan(device, table.rows, of_place, table.opened);
}

WINDROW_INLINE void put(std::int64_t* array, std::int64_t i, std::int64_t value) {
    if (array != nullptr) {
        array[i] = value;
    }
}

template <class Kind>
void list_frames(OrderedTable table, Kind kind, std::int64_t count, FrameArrays to, Device device) {
    for_each(device, count, [=] WINDROW_SHARED(std::int64_t i) {
        const auto opened = [&](std::int64_t place) { return table.opened[place]; };
        const std::int64_t place =
            table.opened != nullptr
                ? first_near(opened, i + 1, i * table.rows / count, {0, table.rows})
                : i;
        const auto [series, row] = row_at(table, place);
        const Frame frame = kind.frame(series, row, i - opened_before(table, place));
        to.ranges[i] = frame.range;
        put(to.current, i, row);
        put(to.numbers, i, to.numbers != nullptr ? series.number(row) : 0);
        put(to.first_keys, i, frame.first_key);
        put(to.second_keys, i, frame.second_key);
        put(to.starts, i, frame.label.lo);
        put(to.ends, i, frame.label.hi);
    });
}

// Series are sorted by their keys. Each segment's `rows` are those of the table's series that agree
// with it so far, and this narrows them by one more key.
void match_key(OrderedTable table, Piece key, OrderedTable at, Piece at_key, std::int64_t count,
               Segment* segments, Device device) {
    for_each(device, count, [=] WINDROW_SHARED(std::int64_t series) {
        const KeyWord wanted = key_at(at_key, at.grouping.first_numbers[series]);
        const auto order = [&](std::int64_t other) -> std::int64_t {
            const KeyWord own = key_at(key, table.grouping.first_numbers[other]);
            const auto a =
                own.present && wanted.present ? static_cast<std::int64_t>(own.word) : own.present;
            const auto b = own.present && wanted.present ? static_cast<std::int64_t>(wanted.word)
                                                         : wanted.present;
            return a < b ? -1 : a > b ? 1 : 0;
        };
        Span& among = segments[series].rows;
        among = {first_near(order, 0, among.lo, among), first_near(order, 1, among.lo, among)};
    });
}

} // namespace

void count_windows(const OrderedTable& table, const Windows& windows, Counts* counts,
                   Device device) {
    if (table.filled != nullptr) {
        find_filled(table, std::get<TimeBuckets>(windows), device);
    }
    if (table.opened != nullptr) {
        std::visit([&](const auto& kind) { count_opened(table, kind, device); }, windows);
    }
    for_each(device, 1, [=] WINDROW_SHARED(std::int64_t /*only*/) {
        *counts = {series_at(table, table.rows - 1) + 1, opened_before(table, table.rows)};
    });
}

void list_windows(const OrderedTable& table, const Windows& windows, Counts counts,
                  const FrameArrays& frames, Device device) {
    for_each(device, counts.series, [=] WINDROW_SHARED(std::int64_t series) {
        const Span places = places_in(table, series);
        frames.segments[series] = {
            {0, places.size()}, {}, places.lo, 0, opened_before(table, places.lo)};
    });
    const std::int64_t listed = frames.ranges != nullptr ? counts.windows : 0;
    std::visit([&](const auto& kind) { list_frames(table, kind, listed, frames, device); },
               windows);
}

void list_windows_at(const OrderedTable& table, const OtherRows& at, const WindowAt& window,
                     const Clock<ListedZone>& clock, Counts counts, const FrameArrays& frames,
                     Device device) {
    const OrderedTable others = at.rows;
    for_each(device, counts.series, [=] WINDROW_SHARED(std::int64_t series) {
        frames.segments[series].rows = {0, series_at(table, table.rows - 1) + 1};
    });
    for (std::size_t k = 0; k < at.keys.size(); ++k) {
        match_key(table, at.own_keys[k], others, at.keys[k], counts.series, frames.segments,
                  device);
    }
    for_each(device, counts.series, [=] WINDROW_SHARED(std::int64_t series) {
        const Span found = frames.segments[series].rows;
        const std::int64_t first =
            table.grouping.offsets != nullptr ? table.grouping.offsets[found.lo] : 0;
        frames.segments[series] = {{0, found.empty() ? 0 : places_in(table, found.lo).size()},
                                   {},
                                   first,
                                   0,
                                   places_in(others, series).lo};
    });
    for_each(device, others.rows, [=] WINDROW_SHARED(std::int64_t place) {
        const std::int64_t series = series_at(others, place);
        const Span rows = frames.segments[series].rows;
        const std::int64_t* const times = table.times + frames.segments[series].first;
        const Span places = places_in(others, series);
        const std::int64_t near = (place - places.lo) * rows.hi / places.size();
        const auto first_from = [&](std::int64_t least, std::int64_t /*row*/) {
            return first_near([times](std::int64_t row) { return times[row]; }, least, near, rows);
        };
        const Span range = window.range(clock, others.times[place], first_from, {});
        frames.ranges[place] = {lesser(range.lo, rows.hi), lesser(range.hi, rows.hi)};
    });
}

void survey_ranges(const Span* ranges, std::int64_t count, Extent* extent, Device device) {
    const auto of_range = [=] WINDROW_SHARED(std::int64_t i) -> Extent {
        return {ranges[i].size(), ranges[i].size()};
    };
    add_up(device, count, of_range, extent);
}

} // namespace windrow::ops::table
