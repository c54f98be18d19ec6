// The rounds of one table whose rows come a few chunks at a time, with no thread that waits.
#pragma once

#include "src/exec/stages/compute.hpp"
#include "src/exec/stages/order.hpp"
#include "src/exec/table_graph.hpp"

namespace windrow::engine {

class ContinuedTable {
public:
    // `rows` is what messages call the rows that it gets.
    ContinuedTable(const SharedPlan& plan, StreamOptions options, bool drop_late, std::string rows);

    // As submit_whole_table, but results are numbered on from the last call, whose tasks must be
    // done. It copies the rows.
    void submit(const std::vector<Batch>& batches, bool last, Stream::Sink sink,
                std::int64_t* delivered, Submission& submission);

    // For the table that takes the rolling results of `source`, which are as far out of order as
    // the rows of its chunks.
    void follow(const ContinuedTable& source) { lateness_ = std::max(lateness_, source.disorder_); }
    // Throws if it has outgrown its memory, with that many results that wait elsewhere.
    void check_memory(std::int64_t waiting) const;

private:
    void copy_partitions(const std::vector<Batch>& batches, Submission& step);
    TimeRange check_times(Partition& partition) const;
    RoundInput first_round();
    void run_round(RoundInput input, Submission& submission);

    const Plan& plan_; // which the graph keeps
    StreamOptions options_;
    bool drop_late_;
    std::string rows_name_;
    Budget budget_;
    TableGraph graph_;
    ThenColumns then_;
    bool ended_ = false;
    Stream::Sink sink_;
    std::int64_t* delivered_ = nullptr;

    std::int64_t rows_ = 0;
    std::int64_t lateness_;
    std::int64_t newest_ = min_time;
    std::int64_t watermark_;
    std::int64_t disorder_ = 0;         // no time has stepped back further
    std::vector<Partition> partitions_; // while they are being copied
    std::vector<TimeRange> times_;      // of those

    std::mutex mutex_;
    std::int64_t passed_ = 0;
};

} // namespace windrow::engine
