// What the stages of a table pass on: its rows by series, and what is known of each series.
#pragma once

#include "src/plan/calendar.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

// Results come out by the first number, and then by the second.
using SortKey = std::pair<std::int64_t, std::int64_t>;
constexpr SortKey last_key{max_time, max_time};

// What is held of one key's rows. codelets/ops/segments.hpp says what a hole is.
struct Series {
    Span rows = {}; // positions; the end is the length so far
    Span hole = {};
    std::int64_t first = 0; // where those rows begin in the arrays that hold them
    std::int64_t carry = 0; // where the nodes of the hole begin
    // For its Bounds to use.
    std::int64_t next = min_time;
    std::int64_t mark = 0;
    std::int64_t first_number = 0;  // of its first row in the input, which orders the keys
    std::int64_t latest = min_time; // the time of its last settled row, if series expire

    std::int64_t held() const { return rows.size() - hole.size(); }
    std::int64_t place_of(std::int64_t row) const {
        return first + row - rows.lo - (row >= hole.hi ? hole.size() : 0);
    }
};

// What a series has yet to deliver, even if it gets no more rows.
struct Outlook {
    std::int64_t due =
        max_time;               // the watermark at which a round must look at it; max_time for none
    SortKey pending = last_key; // none of its results to come is before this
};

// What a series takes into later rounds.
struct Kept {
    std::int64_t from = 0;
    Span hole = {};
    std::int64_t carry = 0;
    Outlook outlook = {};
};

// A series is found by its shard, and its place there.
struct SeriesId {
    std::uint32_t shard;
    std::uint32_t index;
};

struct ActiveSeries : Series {
    SeriesId id = {};
    Kept kept = {}; // unset until the bounds stage
};

// How far one of a plan's steps has come in a series: the members of a Series that are its own. Its
// hole begins at row 0.
struct Progress {
    std::int64_t next = 0;
    std::int64_t from = 0;
    std::int64_t hole_end = 0;
    std::int64_t carry = 0;
};

// What the windows of a series owe to the steps before them.
struct Wait {
    std::int64_t ready = 0; // the rows that have all their columns
    std::int64_t until =
        max_time; // windows end here, if that is no later, though the series goes on
    std::int64_t needed = max_time; // the first row that those steps still need
    std::int64_t due = max_time;
};

// The series that one round works on, and their rows: series by series, and in order of time.
struct OrderedRows {
    // The values, what steps derive, and the time if there is one. One that is not held has no
    // memory.
    std::vector<Array> columns;
    Array numbers; // each row's place in the input; null if nothing needs it
    bool timed = false;
    Buffer<ActiveSeries> series;
    // With steps: for each series, the progress of each of those and then of the table's own
    // windows.
    Buffer<Progress> progress = {};
    std::size_t passes = 0;
    Buffer<Wait> waits = {};
    Buffer<bool> ended = {}; // for each series, if they expire
    // For each series, the rows of another table that have its key; see table_at.cpp.
    std::shared_ptr<const OrderedRows> at = {};

    bool has_ended(std::int64_t index) const { return ended.size() > 0 && ended[index]; }
    Progress& progress_of(std::int64_t index, std::size_t pass) const {
        return progress.begin()[index * passes + pass];
    }
    // The places of the rows of some series.
    Span places_of(Span some) const {
        return {series[some.lo].first, series[some.hi - 1].first + series[some.hi - 1].held()};
    }
    const std::int64_t* times() const {
        return timed ? columns.back().as<std::int64_t>() : nullptr;
    }
    // The columns, and then the numbers if there are any.
    std::vector<Array> all_arrays() const {
        std::vector<Array> all = columns;
        all.insert(all.end(), numbers.values ? 1 : 0, numbers);
        return all;
    }
};

// How far the input has come.
struct Horizon {
    std::int64_t watermark = max_time; // no row will come with an earlier time
    bool ended = false;
    std::int64_t quota = 0; // of windows that a series may list, beyond one for each held row
    std::int64_t outputs_end = max_time; // of a Portion
    // Once it has ended, a round takes the series that have an outlook, and with `takes_all` the
    // others too. Or else it is a slice: it takes those left whose `first_number` is before this.
    bool takes_all = true;
    std::optional<std::int64_t> slice_end = {};
    bool in_step = false;                 // see TableGraph
    std::int64_t expiry = max_time;       // as in a Plan
    std::int64_t at_watermark = max_time; // of the other table
};

} // namespace windrow::engine
