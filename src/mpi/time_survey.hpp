// A rank's first pass over its own times, and what it then knows about them.
#pragma once

#include "src/mpi/division.hpp"
#include "src/mpi/part_reader.hpp"
#include "src/mpi/world.hpp"

namespace windrow::mpi {

// What the other ranks learn of one rank's times.
struct Outline {
    bool empty = true;
    bool sorted = true; // if not, the rest means nothing
    std::int64_t first = 0;
    std::int64_t last = 0;
    // Of the rows that a rolling window's stride picks, if any.
    std::int64_t first_picked = INT64_MAX;
    std::int64_t last_picked = INT64_MIN;
    bool in_bucket = false; // any row is; a bucket may be shorter than its step
    // The last row that begins a session, leaving aside the first. Row 0 for none.
    std::int64_t session_row = 0;
    std::int64_t session_time = 0;
};

class TimeSurvey {
public:
    TimeSurvey(const World& world, const engine::Query& query, const Owners& owners,
               const PartReader& reader);

    // Whether all ranks' rows are in order of time, and can be read by themselves.
    bool is_sorted() const;
    const std::vector<Outline>& outlines() const { return outlines_; }
    // Replaces each time by the number of rows before it. All ranks ask for the same.
    void locate(std::span<std::int64_t> times) const;

private:
    Outline scan(const engine::Query& query);
    std::int64_t own_rows_before(std::int64_t time) const;

    const World& world_;
    const PartReader& reader_;
    Span own_;
    std::vector<std::pair<std::int64_t, Span>> batches_; // the last time of each, and its rows
    std::vector<Outline> outlines_;
};

} // namespace windrow::mpi
