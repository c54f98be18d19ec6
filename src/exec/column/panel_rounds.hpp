// A stream of so many columns that even a block of each would be a lot of memory. Their rows come
// in rounds of a few, and each column is the one segment of a job (see ops/segments.hpp). All
// columns have the same windows, the same rows and the same hole.
#pragma once

#include "src/exec/column/panel.hpp"
#include "src/exec/variants.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

class PanelRounds {
public:
    static bool suit(const Plan& plan, const StreamOptions& options);

    // It keeps the references.
    PanelRounds(const Plan& plan, const StreamOptions& options);

    std::int64_t round_rows() const { return round_rows_; }
    // How many more rows the round takes.
    std::int64_t room() const { return round_end_ - held_.rows.hi; }
    // Of the rows that earlier rounds have left.
    std::int64_t bytes() const { return kept_bytes_; }

    void append(const Batch& batch, Span rows);
    // Returns the results of `outputs`, whose rows must all be here.
    std::vector<Array> evaluate(const ops::RowRanges& ranges, Span outputs);
    // Ends the round, and keeps only what the outputs from `next` on need.
    void release(const ops::RowRanges& ranges, std::int64_t next);

private:
    struct Variant {
        const Measure* own;
        runtime::Bytes carry = {};

        const Measure& measure() const { return *own; }
    };
    // What all jobs of a step have in common.
    struct Step {
        ops::Segment segment;
        std::vector<Span> ranges;
        std::vector<std::int64_t> current = {};
        std::int64_t longest = 0;
    };

    std::int64_t place_of(std::int64_t row) const;
    std::int64_t row_at(std::int64_t place) const;
    void start_step();
    PanelJob start_job(const Variant& variant, const Step& step) const;
    void finish_job(PanelJob& job, const Variant& variant, const Step& step) const;
    void fold(Span hole);
    void keep(Span rows, Span hole);

    const Plan& plan_;
    const StreamOptions& options_;
    std::int64_t round_rows_;
    std::int64_t round_end_;
    std::int64_t kept_bytes_ = 0;
    ops::Segment held_;
    std::vector<ArrayBuilder> columns_;
    std::vector<Array> arrays_;         // of those, during a step
    std::vector<std::int64_t> numbers_; // of their rows, likewise, if the plan names any
    std::vector<Variants<Variant>> measures_;
};

} // namespace windrow::engine
