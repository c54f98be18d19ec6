// Makes the totals that a stream can take in place of rows.
#pragma once

#include <deque>

#include "src/exec/column/graph.hpp"
#include "src/exec/stages/aggregate.hpp"

namespace windrow::engine {

// No column may widen. Destruction waits for the tasks in flight.
class Totaller {
public:
    Totaller(SharedPlan plan, const Placement& placement);
    ~Totaller();
    Totaller(const Totaller&) = delete;
    Totaller& operator=(const Totaller&) = delete;

    // `rows` are whole blocks, and follow those added before unless those have been taken. There is
    // an array for each column, and then the time.
    void add(Span rows, const std::vector<Array>& arrays);
    // Of the rows that were added since the last call. Throws if any of them had a fault.
    Totals take();

    // Of adjacent `parts`, which need not have been written yet.
    Totals join(const std::vector<Totals>& parts);
    // Waits for the joins.
    void finish() { retire(0); }
    // Handles that something else will write.
    Totals blank(Span rows) const;

private:
    struct Column final : RowSource {
        Slice present;

        void slice(Span /*rows*/, std::vector<Slice>& slices) override {
            slices.push_back(present);
        }
    };
    struct Step {
        std::shared_ptr<Submission> submission;
        std::vector<runtime::Handle> handles;
        SegmentTasks folds;
        Totals totals;
        std::vector<runtime::Bytes> carries; // of a fold, in place of the summaries
    };

    void run_step(const std::function<void(Step&)>& fill);
    void summarise(const std::vector<Array>& arrays, Step& step);
    void fold(const std::vector<Array>& arrays, Step& step);
    void retire(std::size_t steps_left);

    SharedPlan plan_;
    Placement placement_;
    std::deque<Column> columns_;
    std::vector<Graph> graphs_;
    std::optional<Aggregator> timed_; // only its tasks can give an operator the rows' times
    std::deque<Step> steps_;
    std::vector<Totals> parts_;
};

} // namespace windrow::engine
