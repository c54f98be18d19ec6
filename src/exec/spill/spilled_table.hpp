// The rest of a stream whose graph has outgrown the budget. Nothing is delivered until it ends:
//
//     rows     are sorted on disk by part, and then by time
//     parts    run one after another, each in a graph of its own
//     results  are sorted on disk by their SortKeys
//
// A part has all rows of some keys. The first parts go on with one shard each of the stream's
// graph, and have the keys that it knows. Other keys are dealt to millions of parts, of which small
// neighbours share a graph. The rows of another table are sorted among the others, and told from
// them by the complement of their numbers.
#pragma once

#include "src/exec/spill/sorter.hpp"
#include "src/exec/table_graph.hpp"

namespace windrow::engine {

class SpilledTable {
public:
    // Takes what waits in `graph`, whose last round had `watermark`. It keeps the references.
    SpilledTable(const Plan& plan, TableGraph& graph, const StreamOptions& options,
                 std::int64_t watermark);

    void add(const RoundInput& input);
    // Delivers all results that the graph has not.
    void finish(const Stream::Sink& sink);

private:
    void note_known_keys();
    std::size_t bit_of(std::uint64_t hash) const { return (hash >> 8) & (known_.size() - 1); }
    void add(const Partition& partition, bool at);
    void add_rows(Batch batch, const Array& numbers);
    void add_at_rows(Batch batch, const Array& numbers);

    void run_parts(const Batch& sorted);
    void begin_part(std::int64_t part);
    RoundInput round_of(const Batch& sorted, Span rows);
    void add_sorted(Batch batch, bool at, Arrivals& to);
    void run_round(RoundInput input);
    void deliver(const Batch& sorted, const Stream::Sink& sink);

    const Plan& plan_;
    TableGraph& graph_;
    Budget budget_;
    bool disordered_;
    std::int64_t first_watermark_;
    // A bit for each key of the graph, by its hash. Another key with that bit only joins them.
    std::vector<bool> known_;
    Sorter rows_;    // the stream's columns, each row's number, and its part
    Sorter results_; // with their order and labels
    std::int64_t delivered_;

    std::int64_t part_ = -1;
    std::unique_ptr<TableGraph> running_; // for that part, until it has ended
    std::int64_t newest_ = min_time;      // of its rows so far
};

} // namespace windrow::engine
