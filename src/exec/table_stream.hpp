// The stream for tables with keys or times. It gathers rows for one round while the tasks of the
// round before run. Once the graph holds more than the budget, the rest of the table spills.
#pragma once

#include "src/exec/intake.hpp"
#include "src/exec/spill/spilled_table.hpp"
#include "src/exec/stages/compute.hpp"

namespace windrow::engine {

class TableStream final : public Stream {
public:
    TableStream(const SharedPlan& plan, StreamOptions options, Sink sink);

    // Keys that are text must be `lasting`.
    void push(const Batch& batch, bool lasting, bool last) override;
    void push_at(const Batch& batch) override { at_.value().push(batch, true, partition_rows()); }
    void end_table(bool at) override { (at ? at_.value() : intake_).end(); }
    std::int64_t at_watermark() const override { return at_ ? at_->watermark() : max_time; }
    void skip(const Totals& totals) override;
    void flush() override;
    void advance_to(std::int64_t watermark) override;
    std::int64_t watermark() const override { return intake_.watermark(); }
    // These two are as a TableGraph's, after a flush.
    void list_held(const TextCodes::Visit& visit) const;
    std::int64_t earliest_to_come() const;
    void finish() override;
    std::int64_t partition_rows() const override { return graph_.partition_rows(); }

private:
    Intake intake_for(const Plan& plan, bool at);
    void count(std::int64_t rows);
    void start_round(bool last);
    void retire(bool defers = false);
    void deliver_retired();
    void deliver(Results results);
    void size_round();
    void tidy(std::int64_t bytes);
    void spill();

    const Plan& plan_; // which the graph keeps
    StreamOptions options_;
    Sink sink_;
    Budget budget_;
    runtime::ReuseBuffers pinning_; // which one whole table would not repay
    TableGraph graph_;
    ThenColumns then_;

    Intake intake_;
    std::optional<Intake> at_;
    std::int64_t coming_rows_ = 0;
    std::int64_t round_rows_ = 0;

    std::unique_ptr<RoundUnderWay> running_;
    RoundInput running_horizon_; // without its rows
    std::map<std::size_t, Results> retired_;
    bool ample_ = false;
    std::int64_t tidied_bytes_ = 0; // what was held when idle memory was last returned
    std::optional<SpilledTable> spilled_;
};

} // namespace windrow::engine
