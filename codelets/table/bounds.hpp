// The kernels of the bounds stage, for a table that one device holds whole.
#pragma once

#include "codelets/table/order.hpp"
#include "codelets/table/windows.hpp"

namespace windrow::ops::table {

// The rows, series by series and in order of time. Without keys there is no `grouping`.
struct OrderedTable {
    std::int64_t rows = 0;
    Grouping grouping;
    const std::int64_t* times = nullptr;
    const std::int64_t* numbers = nullptr;
    std::int64_t* opened = nullptr; // as in SeriesRows; null if each row opens one window
    Span* filled = nullptr;         // for each series, if buckets are filled
};

struct Counts {
    std::int64_t series = 1;
    std::int64_t windows = 0;
};

// Writes the table's `opened` and `filled`, if it has them.
void count_windows(const OrderedTable& table, const Windows& windows, Counts* counts,
                   Device device);

// What is known of each window, series by series. Any but `segments` may be null, and all
// are if `ranges` is.
struct FrameArrays {
    Segment* segments; // one for each series
    Span* ranges;
    std::int64_t* current;
    std::int64_t* numbers; // of the rows that open them
    std::int64_t* first_keys;
    std::int64_t* second_keys;
    std::int64_t* starts;
    std::int64_t* ends;
};

void list_windows(const OrderedTable& table, const Windows& windows, Counts counts,
                  const FrameArrays& frames, Device device);

// Another table, and the keys of both.
struct OtherRows {
    OrderedTable rows;
    std::span<const Piece> keys;
    std::span<const Piece> own_keys;
};

// The same for a window at each of its rows. Only `segments`, one for each of its series, and
// `ranges` are written.
void list_windows_at(const OrderedTable& table, const OtherRows& at, const WindowAt& window,
                     const Clock<ListedZone>& clock, Counts counts, const FrameArrays& frames,
                     Device device);

// Of the ranges' sizes.
void survey_ranges(const Span* ranges, std::int64_t count, Extent* extent, Device device);

} // namespace windrow::ops::table
