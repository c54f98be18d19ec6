// The place stage: puts results in order, and holds them back while an earlier one may still come.
//
// It is a bucket sort. Some keys cut the results that are due into bins. Each source sorts its rows
// by bin, and each bin then collects and sorts its own. One more bin takes those that must wait.
#pragma once

#include "src/exec/stages/series.hpp"

namespace windrow::engine {

class Placer {
public:
    // The first column of every batch is the first number of its SortKeys. With `two_keys` the
    // second column is the second, which is otherwise 0: the first is then a row's number, from
    // `first_row` on.
    Placer(bool two_keys, std::int64_t first_row)
        : two_keys_(two_keys), numbers_{first_row, first_row} {}

    // Takes a round's results. Those before `pending` are due, in bins of about `bin_rows`. `like`
    // has the types of the columns, and validity bytes where they do.
    void begin(std::vector<Batch> results, std::vector<Array> like, SortKey pending,
               std::int64_t bin_rows);

    // Then, for each source, in any threads:
    std::size_t sources() const { return sources_.size(); }
    std::int64_t source_rows(std::size_t source) const { return sources_[source].batch.rows; }
    void distribute(std::size_t source);

    // Then, likewise, for each bin, and once for those that wait:
    std::size_t bins() const { return limits_.size(); }
    std::int64_t bin_rows(std::size_t bin) const;
    Batch collect(std::size_t bin) const;
    void hold_back();

    // And last:
    void end() { sources_.clear(); }
    std::int64_t waiting() const { return waiting_rows_; }
    std::vector<Batch> waiting_batches() const;
    // Gives up those that wait, some at a time and in no order. Returns no rows when none are left.
    Batch evict();

private:
    struct Source {
        Batch batch;
        Buffer<std::int64_t> rows = {}; // by bin
        std::vector<std::int64_t> bin_starts = {};

        Places in(std::size_t bin) const {
            return {rows.begin() + bin_starts[bin], rows.begin() + bin_starts[bin + 1]};
        }
    };
    struct Waiting {
        Batch batch;
        SortKey least;
    };

    SortKey key_of(const Batch& batch, std::int64_t row) const {
        return {batch.columns[0].as<std::int64_t>()[row],
                two_keys_ ? batch.columns[1].as<std::int64_t>()[row] : 0};
    }
    void resume(Batch batch, std::int64_t piece_rows);
    void sample_limits(SortKey pending, std::int64_t bin_rows);
    void space_limits(std::int64_t pending, std::int64_t bin_rows);
    std::size_t bin_of(SortKey key) const;
    Array moved(std::size_t column, std::size_t bin, Places targets) const;
    Buffer<std::int64_t> sorted_places(std::size_t bin) const;
    Batch collect(std::size_t bin, Places targets, std::vector<Array> known = {}) const;

    bool two_keys_;
    Span numbers_;     // that are due, with one key
    int bin_bits_ = 0; // and the numbers in each bin, as a power of two
    std::vector<Array> like_;
    std::vector<Source> sources_;
    std::vector<SortKey> limits_; // each bin's keys are before its own
    std::vector<Waiting> waiting_;
    std::int64_t waiting_rows_ = 0;
};

} // namespace windrow::engine
