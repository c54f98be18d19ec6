// The rows of a table that windows may still need, grouped by series and in time order.
#pragma once

#include "codelets/ops/job.hpp"
#include "src/engine/table/calendar.hpp"
#include "src/runtime/arrange.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::engine {

// What is held of one key's rows. codelets/ops/segments.hpp says what a hole is.
struct Series {
    Span rows; // positions; the end is the length so far
    Span hole;
    std::int64_t first = 0; // where those rows begin in the held arrays
    std::int64_t carry = 0; // where the nodes of the hole begin
    // A Lister's own.
    std::int64_t next = dawn;
    std::int64_t mark = 0;

    std::int64_t place_of(std::int64_t row) const {
        return first + row - rows.lo - (row >= hole.hi ? hole.size() : 0);
    }
};

// What a series takes into the next round.
struct Kept {
    std::int64_t from = 0;
    Span hole;
    std::int64_t carry = 0;
};

// Stands in place of a series for a row that came too late.
constexpr std::uint32_t no_series = UINT32_MAX;

// The rows that have come since the last round.
struct Intake {
    std::vector<Pile> columns; // the values, then the time if there is one
    std::vector<std::uint32_t> series;
    std::int64_t first_number = 0;
    std::int64_t late = 0; // rows of no series
    bool disordered = false;
};

class HeldRows {
public:
    HeldRows(bool timed, bool numbered, runtime::Fork fork)
        : timed_(timed), numbered_(numbered), fork_(fork) {}

    // Begins a round with what was `kept` of each series, and the new rows, in fresh arrays. Tasks
    // may still be reading the old ones.
    void regroup(const std::vector<Kept>& kept, const Intake& intake, std::int64_t series_count);

    std::vector<Series>& series() { return series_; }
    const std::vector<Series>& series() const { return series_; }
    // One past the last value column is the time.
    const Array& values(std::size_t column) const { return arrays_[column]; }
    // Each row's place in the input, and its time. Null unless they were asked for.
    Array numbers() const { return numbered_ ? arrays_.back() : Array{}; }
    Array times() const { return timed_ ? arrays_[arrays_.size() - (numbered_ ? 2 : 1)] : Array{}; }

private:
    // Rows that stay next to each other.
    struct Move {
        std::int64_t from;
        std::int64_t to;
        std::int64_t count;
    };

    std::vector<Move> lay_out(const std::vector<Kept>& kept, std::vector<std::int64_t>& fresh);
    Tape<std::int64_t> places_of(const Intake& intake, std::vector<std::int64_t>& fresh) const;
    void sort(Span places, std::int64_t first_fresh) const;

    bool timed_;
    bool numbered_;
    runtime::Fork fork_;
    std::vector<Series> series_;
    std::vector<Array> arrays_; // values, time, numbers
    std::int64_t rows_ = 0;
};

} // namespace windrow::engine
