// The stream for a plan with sections: the results of each one's table are the next one's rows.
#pragma once

#include <deque>

#include "src/exec/sections/other_columns.hpp"
#include "src/exec/stages/derive.hpp"
#include "src/exec/table_stream.hpp"

namespace windrow::engine {

class SectionStream final : public Stream {
public:
    SectionStream(SharedPlan plan, StreamOptions options, Sink sink);

    void push(const Batch& batch, bool lasting, bool last) override;
    void push_at(const Batch& batch) override;
    void end_table(bool at) override { tables_.front()->end_table(at); }
    std::int64_t at_watermark() const override { return tables_.front()->at_watermark(); }
    void skip(const Totals& totals) override;
    void flush() override;
    void advance_to(std::int64_t watermark) override;
    std::int64_t watermark() const override { return tables_.front()->watermark(); }
    std::int64_t kept_rows() const override { return tables_.front()->rows(); }
    void finish() override;
    std::int64_t partition_rows() const override { return tables_.front()->partition_rows(); }

private:
    void spill();
    void take(std::size_t section, const Results& results);
    void deliver(const Deriver::Derived& last, Span given);
    void forget_texts();
    void pass_dropped_rows(std::int64_t table_rows);

    SharedPlan plan_;
    StreamOptions options_;
    Sink sink_;
    Deriver deriver_;
    OtherColumns others_;
    Passthrough orders_; // of the first table's results, which later ones keep to
    std::int64_t at_rows_ = 0;
    bool spilled_ = false;
    std::int64_t delivered_ = 0;

    // With a filter, the latest rows that the first table was given: which they are of the input,
    // and the first in its own count.
    std::vector<std::int64_t> kept_;
    std::int64_t first_kept_ = 0;
    // For each batch that has results to come: the first table's rows after it, and the input's.
    std::deque<std::pair<std::int64_t, std::int64_t>> ends_;
    std::int64_t table_passed_ = 0; // of its rows
    std::int64_t flushed_bytes_ = 0;
    std::int64_t tolerated_texts_ = 0; // before it looks which are still in use

    std::vector<std::unique_ptr<TableStream>> tables_;
};

// From the rows that leave the last section, of which the first is result `first`.
Results results_in(const Plan& plan, const Batch& batch, std::int64_t first);

} // namespace windrow::engine
