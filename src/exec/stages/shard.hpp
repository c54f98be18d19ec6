// The series whose keys hash alike, with the rows that their windows may still need. One task at a
// time works on a shard. A round takes only its active series: those that have new rows, or are
// due.
#pragma once

#include "src/exec/portion.hpp"
#include "src/exec/stages/dormant.hpp"
#include "src/exec/stages/group.hpp"
#include "src/exec/stages/keys.hpp"
#include "src/exec/stages/packed_series.hpp"
#include "src/exec/stages/waiting_rows.hpp"

namespace windrow::engine {

class Shard {
public:
    // Without keys, its only series begins as `portion` says.
    Shard(std::uint32_t number, std::size_t keys, const Portion& portion);

    // The group stage, second half: finds the series of its groups, chooses the active ones, and
    // gives each group its place. `at` has the partitions of another table, if there is one.
    // `dormant` may be null.
    void number(std::span<const Partition> partitions, const std::vector<Partition>* at,
                const Horizon& horizon, const DormantKeys* dormant);
    std::int64_t active_series() const { return std::ssize(active_); }
    std::int64_t active_rows() const { return active_rows_; }
    std::int64_t new_rows() const { return new_rows_; }
    // Whether any row that it holds may be missing, in one of OrderedRows::all_arrays.
    bool has_validity(std::size_t array) const;

    // Puts the active series and their held rows into `to`, from these places on.
    void load(const OrderedRows& to, std::int64_t first_series, std::int64_t first_row);
    void load_waiting(const OrderedRows& to, std::int64_t first_series, std::int64_t first_row) {
        waiting_.load(to, active_, first_series, first_row);
    }
    // Then makes its groups' places count only the new rows.
    void discount_held(std::span<const Partition> partitions);
    // Takes back what they keep.
    void store(const OrderedRows& from, std::int64_t first_series);
    // Lets go of the series that hold nothing and are not `named`, and renumbers the others, also
    // in `named`. They go to `dormant`; without that, only those that have no rows at all may go.
    void shed(std::span<std::uint32_t* const> named, std::vector<DormantKey>* dormant);
    // Has the only series go on after `rows`, which become its hole.
    void skip(Span rows);

    // Gets some rows, as OrderedRows::all_arrays, and the series of each.
    using TakeRows = std::function<void(Batch, std::span<const SeriesId>)>;
    // Gives up the rows after `watermark`, up to `most` at a time, as if they had yet to come.
    // `time` is the place of the times among the arrays.
    void evict(std::size_t time, std::int64_t watermark, std::size_t most, const TakeRows& take);
    auto evict_waiting() { return waiting_.evict(); }
    // A Horizon::slice_end that takes `count` more of its series, or `max_time` for all the rest.
    std::int64_t slice_end(std::size_t count) const;

    // With rows that are no longer held.
    const std::vector<ArrayBuilder>& stored() const { return store_; }
    const WaitingRows& waiting() const { return waiting_; }
    const Keys& keys() const { return keys_; }
    std::int64_t series_count() const { return std::ssize(cursors_); }
    std::int64_t held_rows() const { return held_rows_; }
    std::int64_t watched() const { return std::ssize(watched_); }
    // The rows and series that the last round took from those before it.
    std::int64_t carried() const { return carried_; }
    // The memory of its keys and series.
    std::size_t bytes() const;
    // The least of all its series'.
    const Outlook& outlook() const { return outlook_; }

private:
    void add_series(std::int64_t first_number, const std::optional<DormantKey>& known);
    void identify(std::span<const Partition> partitions, bool own, const DormantKeys* dormant);
    void activate(std::uint32_t index);
    template <class Visit> void for_each_active(const Visit& visit);
    void choose_active(const Horizon& horizon);
    void choose_slice(std::int64_t end);
    void compact();

    std::uint32_t number_;
    Keys keys_;
    PackedSeries series_;
    std::vector<Progress> progress_; // as in OrderedRows
    std::size_t passes_ = 0;
    std::uint32_t sliced_ = 0; // the series before this have ended
    std::vector<ArrayBuilder>
        store_; // as OrderedRows::all_arrays, with rows that are no longer held
    std::int64_t held_rows_ = 0;
    std::vector<std::pair<std::uint32_t, Outlook>> watched_; // the series that have an outlook
    Outlook outlook_;
    WaitingRows waiting_;

    std::vector<std::uint32_t> active_;
    std::int64_t active_rows_ = 0;
    std::int64_t new_rows_ = 0;
    std::int64_t carried_ = 0;
    // For each series, 0 unless it is active. Then one more than its new rows so far, and later
    // than the end of those that have a place.
    std::vector<std::int64_t> cursors_;
};

// A column for each key. Numbers come 64 bits wide.
std::vector<Array> keys_of(std::span<const Shard> shards, std::span<const SeriesId> series);

} // namespace windrow::engine
