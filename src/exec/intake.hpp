// Gathers a stream's rows of one table for the next round, and finds those that are late.
#pragma once

#include "src/exec/strays.hpp"
#include "src/exec/table_graph.hpp"

namespace windrow::engine {

class Intake {
public:
    // `room` says how many more rows the round takes, and `added` hears of each piece. That may
    // start a round. It keeps the references.
    Intake(const Plan& plan, const StreamOptions& options, bool at,
           std::function<std::int64_t()> room, std::function<void(std::int64_t)> added);

    // Partitions have up to `partition_rows`.
    void push(const Batch& batch, bool lasting, std::int64_t partition_rows);
    // As a Stream's.
    void advance_to(std::int64_t watermark);
    void skip_to(std::int64_t row) { rows_ = taken_ = row; }
    void end();

    std::int64_t watermark() const;
    std::size_t partitions() const { return coming_.partitions.size(); }
    // The rows that are held back until it is known whether they are strays.
    const std::deque<Batch>& undecided() const { return undecided_; }
    Arrivals take();

private:
    void feed_decided();
    void feed(const Batch& batch, bool lasting);
    void take_in(const Batch& batch, bool lasting);
    void check_times(const Array& times, std::int64_t rows, Partition& partition);
    void close_copies();

    const Plan& plan_;
    const StreamOptions& options_;
    bool at_;
    bool numbered_;
    std::int64_t lateness_;
    std::function<std::int64_t()> room_;
    std::function<void(std::int64_t)> added_;
    std::int64_t partition_rows_ = 0;

    std::int64_t rows_;
    std::int64_t taken_; // the number of the next row for a round
    std::optional<Strays> strays_;
    std::deque<Batch> undecided_;
    Arrivals coming_;
    std::vector<ArrayBuilder> copies_; // the columns of its last partition, while that is open
    std::int64_t newest_ = min_time;
    bool ended_ = false;
};

} // namespace windrow::engine
