// What the steps of a TableGraph's round pass on.
#pragma once

#include "src/exec/table_graph.hpp"

namespace windrow::engine {

// What a series costs a stage besides its rows, in rows.
constexpr std::int64_t series_weight = 8;

struct TableGraph::Round {
    // Consecutive active series that one task lists: small ones, or one of any size.
    struct Chunk {
        Span series;
        std::int64_t weight;
        Frames frames = {};
        std::int64_t shares = 0; // of its windows
        std::int64_t nodes = 0;  // of the carries that it keeps
        SortKey pending = last_key;
    };
    // Some windows of a chunk, or else the nodes that its fold writes.
    struct Share {
        Chunk* chunk;
        Span outputs = {};
        Span nodes = {};
        std::int64_t earlier = 0; // the windows of the chunks before
        Frames frames = {};
        SegmentTasks tasks = {};
        Batch results = {};
    };

    RoundInput input;
    Deliver deliver;
    Horizon horizon;
    std::vector<std::int64_t> first_series = {}; // of each shard
    std::vector<std::int64_t> first_rows = {};
    std::vector<std::int64_t> first_at_rows = {};
    OrderedRows rows = {};
    std::int64_t places = 0;       // in each of their columns
    std::size_t step = 0;          // of the plan, or after the last for the table's own windows
    OrderedRows view = {};         // the same rows, as the step in hand has them
    std::vector<Span> pieces = {}; // of the places, for a layer's derivations
    std::vector<Chunk> chunks = {};
    std::deque<Share> shares = {};
    std::atomic<std::size_t> next_share = 0;
    bool cut = false;
    SortKey pending = last_key;
    std::vector<Array> in_step =
        {}; // the results of the new or the answered rows, series by series
    std::vector<Batch> unordered = {}; // the results of a part
    std::int64_t outputs = 0;          // that it delivers

    bool keeps() const { return !horizon.ended || cut; }
};

} // namespace windrow::engine
