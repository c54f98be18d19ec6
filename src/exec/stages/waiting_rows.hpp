// The rows of another table that one shard has, for as long as their windows are incomplete. Each
// belongs to a series of the shard, and has only its time and its number.
#pragma once

#include "src/exec/stages/group.hpp"
#include "src/exec/stages/series.hpp"

namespace windrow::engine {

// In every round, the series of all that wait are active.
class WaitingRows {
public:
    struct Run {
        std::uint32_t series;
        Span rows;
        std::int64_t place = 0;
    };

    std::span<Run> runs() { return runs_; }
    std::int64_t size() const { return std::ssize(times_); }
    std::size_t bytes() const { return cursors_.size() * sizeof(cursors_[0]); }

    // Gives places to those that wait, and behind them to the groups of `shard`, which have their
    // series. `active` has all those, in order and below `series`.
    void number(std::span<const Partition> partitions, std::size_t shard,
                std::span<const std::uint32_t> active, std::size_t series);
    std::int64_t active_rows() const { return active_rows_; }
    // As a Shard's. A series' `next` says how many of its rows are answered: at first, all.
    void load(const OrderedRows& to, std::span<const std::uint32_t> active,
              std::int64_t first_series, std::int64_t first_row);
    void store(const OrderedRows& from, std::span<const std::uint32_t> active,
               std::int64_t first_series);

    // Gives up all: their times and numbers, and the series of each.
    std::pair<Batch, std::vector<std::uint32_t>> evict();

private:
    std::vector<Run> runs_;
    std::vector<std::int64_t> times_;
    std::vector<std::int64_t> numbers_;
    std::vector<std::int64_t> cursors_; // for each series; 0 between rounds
    std::int64_t active_rows_ = 0;
};

} // namespace windrow::engine
