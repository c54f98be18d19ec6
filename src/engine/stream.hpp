// Runs a query over columns that arrive in batches, and hands out results in order.
#pragma once

#include <deque>
#include <list>

#include "src/engine/row_store.hpp"

namespace windrow::engine {

struct StreamColumn {
    std::string name;
    Type type = Type::f64;
    // An integer column whose later batches may come as u64 or f64: text whose end is not known.
    bool may_widen = false;
};

// The results of some consecutive outputs: for each column in turn, one array per aggregate.
struct Results {
    Span outputs;
    ops::RowRanges ranges;
    std::vector<Array> arrays;
};

struct StreamOptions {
    std::int64_t partition_rows = 0; // see choose_partition_rows
    Placement placement;
    // Gives float results validity bytes, which tell a missing result from an undefined one.
    // Integer results other than counts always have them.
    bool flag_floats = false;
    // Where result `index` of `outputs` goes. Default: fresh memory.
    std::function<Array(std::size_t index, Span outputs)> destination;
};

// Not thread-safe. After any call has thrown, only destruction is allowed.
class Stream {
public:
    // Called from push, flush and finish, in their thread.
    using Sink = std::function<void(Results)>;

    Stream(const Query& query, const std::vector<StreamColumn>& columns, StreamOptions options,
           Sink sink);
    // Waits for the tasks in flight, and drops their results.
    ~Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    // Blocks while too many tasks are in flight. If the batch's memory is `lasting`, meaning that
    // it stays unchanged while it is referred to, whole partitions of it are not copied.
    void push(const Batch& batch, bool lasting = true, bool last = false);
    // Delivers every result whose window is complete.
    void flush();
    // Ends the series and delivers the remaining results.
    void finish();

    std::int64_t rows() const { return rows_; }

private:
    struct Column {
        RowStore store;
        // The first is for the present type. The others keep summaries for the types that the
        // column may yet become, because by then the rows behind those summaries are gone.
        std::list<Graph> graphs;
    };
    struct Step {
        std::shared_ptr<Submission> submission;
        std::vector<runtime::Handle> handles;
        std::optional<Results> results;
    };

    void advance(bool partial_tasks);
    void evaluate(const ops::RowRanges& ranges, Span outputs, Step& step);
    void run_step(const std::function<void(Step&)>& fill);
    void retire(std::size_t steps_left);

    Window window_;
    StreamOptions options_;
    Partitioning partitioning_;
    Sink sink_;
    runtime::ReuseBuffers reuse_;
    std::list<Column> columns_;
    std::deque<Step> steps_;
    std::int64_t rows_ = 0;
    std::int64_t next_output_ = 0;
    bool finished_ = false;
};

} // namespace windrow::engine
