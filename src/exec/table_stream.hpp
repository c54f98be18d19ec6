// The stream for tables with keys or times. It gathers rows for one round while the tasks of the
// round before run.
#pragma once

#include <map>

#include "src/exec/stages/compute.hpp"
#include "src/exec/table_graph.hpp"

namespace windrow::engine {

class TableStream final : public Stream {
public:
    TableStream(const SharedPlan& plan, StreamOptions options, Sink sink);
    ~TableStream() override;

    // Keys that are text must be `lasting`.
    void push(const Batch& batch, bool lasting, bool last) override;
    void skip(const Totals& totals) override;
    void flush() override;
    void finish() override;
    std::int64_t partition_rows() const override { return graph_.partition_rows(); }

private:
    void take_in(const Batch& batch, bool lasting);
    void check_times(const Array& times, std::int64_t rows, Partition& partition);
    void close_copies();
    void start_round(bool last);
    void run(RoundInput input);
    void retire();

    const Plan& plan_; // which the graph keeps
    StreamOptions options_;
    Sink sink_;
    TableGraph graph_;
    ThenColumns then_;

    RoundInput coming_;
    std::int64_t coming_rows_ = 0;
    std::int64_t round_rows_ = 0;
    std::vector<ArrayBuilder> copies_; // the columns of its last partition, while that is open
    std::int64_t newest_ = min_time;

    std::shared_ptr<Submission> running_;
    RoundInput running_horizon_; // without its rows
    std::mutex mutex_;
    std::map<std::size_t, Results> finished_;
};

} // namespace windrow::engine
