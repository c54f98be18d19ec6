// The tasks for a table with keys or times. Its rows come in rounds, each of which goes through
//
//     group      partition -> its distinct keys;  shard -> their series, and places for their rows
//     order      partition -> its rows in those places, behind the rows that the shards have held
//     expire     those series -> cut where a key has expired, if the query asks for that
//     steps      those rows -> more columns, layer by layer; see table_steps.cpp
//                and for another table's rows, table_at.cpp
//     bounds     some series -> their complete windows, and what they keep for later ones
//     aggregate  some windows -> results;  rows that later windows hold whole -> tree nodes
//     place      results -> bins -> results in order
//
// If each row's window is complete in the row's own round, the graph runs *in step*. Then nothing
// waits, no row needs its number, and `place` takes results back the way that their rows came.
//
// The callback of a step's last task submits the next step, so no thread waits for any.
#pragma once

#include <deque>
#include <map>

#include "src/exec/budget.hpp"
#include "src/exec/stages/aggregate.hpp"
#include "src/exec/stages/place.hpp"
#include "src/exec/stages/shard.hpp"

namespace windrow::engine {

// The new rows of one table.
struct Arrivals {
    std::vector<Partition> partitions = {};
    std::int64_t watermark = max_time; // no later row has an earlier time
    bool disordered = false;           // a time may be earlier than one before it
};

struct RoundInput : Arrivals {
    bool last = false;
    // If there are more series than this at the end, further rounds deliver theirs in slices.
    std::int64_t most_series = ops::endless;
    Arrivals at = {}; // of the other table, if the plan has one
};

inline bool lists_row_buckets(const Window& window) {
    return window.shape == Shape::bucket && !window.over_time();
}

// One round runs at a time, and nothing else may be called meanwhile.
class TableGraph {
public:
    // Gets a round's results in pieces, which may be empty. Workers call it, in any order.
    using Deliver = std::function<void(std::size_t piece, Results)>;

    TableGraph(SharedPlan plan, const StreamOptions& options);
    ~TableGraph();
    TableGraph(const TableGraph&) = delete;
    TableGraph& operator=(const TableGraph&) = delete;

    const Placement& placement() const { return placement_; }
    std::int64_t partition_rows() const { return partition_rows_; }
    // Enough to keep every worker busy with the rows of each table.
    std::int64_t usual_round_rows() const;

    // Promises, before the first round, that rows come in order of time, and that no time has rows
    // in two rounds.
    void expect_order();
    bool runs_in_step() const { return in_step_; }

    // Begins on the partitions of a later round, in tasks that fill the gaps between steps.
    void group_ahead(std::span<Partition> partitions, std::span<Partition> at,
                     Submission& submission) const;
    // The round is over when `submission` is done. After a failure, only destruction is allowed.
    void submit(RoundInput input, Deliver deliver, Submission& submission);
    // Whether windows are complete that the last round has left to a further one, without rows.
    bool has_more() const { return has_more_; }
    // The number of the next result.
    std::int64_t delivered() const { return delivered_; }

    // No later result is of an earlier row, or has an earlier start, after a round with
    // `watermark`.
    std::int64_t earliest_to_come(std::int64_t watermark) const;

    Holdings holdings() const;
    // If keys have become many, lets go of those that hold no rows.
    // Unless the input is `open_ended`, those that need a file go only when the budget is spent.
    void shed_idle_keys(const Budget& budget, bool open_ended);
    // Passes on every number that it holds between two rounds, in no order.
    void list_held(const TextCodes::Visit& visit) const;

    // As Stream::skip.
    void skip(const Totals& totals);

    // The rest is for a table that spills. After it, only parts may run rounds.

    std::size_t shards() const { return shards_.size(); }
    // Passes on the columns of all its keys, some at a time.
    void list_keys(const std::function<void(const Batch&)>& take) const;
    // Gives up the results that wait, as a part would deliver them.
    void evict_results(const Stream::Sink& take);
    // Gives up the rows after the last round's watermark, as a stream takes them. They come with
    // their numbers, if the plan needs those.
    void evict_rows(std::int64_t watermark, const std::function<void(Batch, const Array&)>& take);
    // Likewise, all rows of the other table.
    void evict_waiting(const std::function<void(Batch, const Array&)>& take);
    // The types that its columns have now, in arrays without rows.
    std::span<const Array> types() const {
        return std::span(latest_types_).first(plan_->columns.size());
    }
    // A graph for some of the keys, which goes on with shard `index` if there is one. Its rows will
    // be `like` those columns, if any are given. It delivers results at once and in no order.
    std::unique_ptr<TableGraph> part(std::size_t index, const std::vector<Array>& like);

private:
    struct Round;

    TableGraph(SharedPlan plan, const StreamOptions& options, bool is_part);
    Horizon horizon_of(const RoundInput& input) const;

    void cut_finer(std::vector<Partition>& partitions);
    void take_step(std::size_t step, Submission& submission);
    void group_round(Submission& step);
    void number(Submission& step);
    void order(Submission& step);
    void sort(Submission& step);
    void expire(Submission& step);
    void list(Submission& step);
    void aggregate(Submission& step);
    void distribute(Submission& step);
    void collect(Submission& step);
    void end_round();

    void order_at(Submission& step);
    void hold_back(Submission& step);

    void begin_layer(Submission& step);
    void derive(Submission& step);
    void end_windows(Submission& step);
    const Step* step_in_hand() const;
    void retype(std::size_t column, Type type);
    void derive_piece(const Derivation& derivation, Span places) const;
    void begin_windows();
    void view_series(Span series) const;
    // Whether the windows in hand are those of the round's results, in their order.
    bool writes_results();
    void allocate_picked(std::int64_t count);
    // For the results of some of the windows in hand, if it `writes_results`.
    std::vector<Array> room_for(Span windows) const;
    void keep_results(const Frames& frames, const std::vector<Array>& results) const;
    void pick(const Frames& frames, std::vector<Array>& results) const;
    std::vector<Array> allocate_results(std::int64_t count) const;

    // The windows in hand: those of a step, or the table's own.
    struct Pass {
        const Plan& plan;
        const OrderedRows& rows;
        Horizon horizon;
        Aggregator& aggregator;
    };
    Pass pass();

    void group(std::span<Partition> partitions, std::span<Partition> at, Submission& step) const;
    bool allocate_rows(std::int64_t rows, std::int64_t series);
    void cut_series();
    void list_chunk(std::size_t index);
    void start_share(Submission& step);
    void finish_share(std::size_t index, Submission& step);
    void start_placing();
    void take_back(Submission& step);
    Results labelled(const Batch& batch, std::int64_t first) const;
    Results results_of(std::size_t bin, std::int64_t first) const;
    void spread(Submission& step, runtime::JobKind kind, std::size_t count,
                const std::function<std::int64_t(std::size_t)>& rows_of,
                const std::function<void(std::size_t)>& work) const;

    SharedPlan plan_;
    Placement placement_;
    bool is_part_;
    Portion portion_;
    std::int64_t partition_rows_;
    bool is_live_;
    std::int64_t task_rows_ = partition_rows_; // in this round
    runtime::ReuseBuffers reuse_;
    std::vector<Shard> shards_;
    std::shared_ptr<DormantKeys> dormant_; // null until there are some
    std::int64_t kept_keys_ = 0;           // by the last shedding
    bool flag_floats_;
    std::deque<Aggregator> aggregators_; // for each step, and then for its own windows
    std::vector<void (TableGraph::*)(Submission&)> parts_; // of a round, in turn
    Placer placer_;
    std::vector<Array> latest_types_; // of OrderedRows::columns, without rows
    // For each of those that has no rows, which result it is. In step, one that is only picked
    // goes straight there, as does one for another table's rows.
    std::vector<std::optional<std::size_t>> unheld_;
    std::unique_ptr<Round> round_;
    std::int64_t next_number_;
    std::int64_t delivered_;
    SortKey pending_ = last_key;      // of the last round
    std::vector<std::int64_t> nodes_; // of each aggregator
    bool has_more_ = false;
    bool in_step_ = false;
};

// A round that a thread outside the workers runs. Destruction waits for it.
class RoundUnderWay {
public:
    RoundUnderWay(TableGraph& graph, RoundInput input);
    ~RoundUnderWay() { submission_->wait(); }
    RoundUnderWay(const RoundUnderWay&) = delete;
    RoundUnderWay& operator=(const RoundUnderWay&) = delete;

    // Its results, piece by piece. Throws its failure.
    std::map<std::size_t, Results> wait();

private:
    std::shared_ptr<Submission> submission_;
    std::mutex mutex_;
    std::map<std::size_t, Results> pieces_;
};

} // namespace windrow::engine
