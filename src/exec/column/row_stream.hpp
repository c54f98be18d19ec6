// The stream for one series in the order of its rows, which takes the tuned kernels.
#pragma once

#include <deque>

#include "src/exec/column/panel_rounds.hpp"
#include "src/exec/column/row_store.hpp"
#include "src/exec/stages/compute.hpp"
#include "src/exec/variants.hpp"

namespace windrow::engine {

class RowStream final : public Stream {
public:
    RowStream(SharedPlan plan, StreamOptions options, Sink sink);
    ~RowStream() override;

    void push(const Batch& batch, bool lasting, bool last) override;
    void skip(const Totals& totals) override;
    void flush() override;
    void finish() override;
    std::int64_t partition_rows() const override {
        return panel_ ? panel_->round_rows() : partitioning_.rows;
    }

private:
    struct Step {
        std::shared_ptr<Submission> submission;
        std::vector<runtime::Handle> handles;
        std::optional<Results> results;
    };

    void append(const Batch& batch, Span rows, bool lasting, bool last);
    void advance(bool partial_tasks);
    void advance_panel(const ops::RowRanges& ranges, std::int64_t ready);
    Results start_results(const ops::RowRanges& ranges, Span outputs) const;
    void evaluate(const ops::RowRanges& ranges, Span outputs, Step& step);
    void check_memory() const;
    void run_step(const std::function<void(Step&)>& fill);
    void retire(std::size_t steps_left);
    void deliver(Results results);

    SharedPlan plan_;
    const Window& window_;
    StreamOptions options_;
    Partitioning partitioning_;
    Sink sink_;
    runtime::ReuseBuffers reuse_;
    std::size_t depth_; // steps in flight
    ThenColumns then_;
    std::optional<PanelRounds> panel_; // in place of the next three
    std::deque<RowStore> stores_;
    std::vector<Variants<Graph>> measures_;
    std::deque<Step> steps_;
    Span outputs_; // that have not been submitted
    bool finished_ = false;
};

} // namespace windrow::engine
