// A series on another program's handles that goes on from one submission to the next.
#pragma once

#include <deque>

#include "src/exec/handles/on_handles.hpp"

namespace windrow::engine {

// It keeps each measure's Graph, with its summaries, and a copy of the rows that those cannot stand
// in for. All of that is in handles, so nothing waits, and what is on a GPU stays there.
class Continuation {
public:
    explicit Continuation(const Window& window) : window_(window) {}

    bool has_ended() const { return ended_; }
    // The outputs that `rows` more rows complete.
    Span outputs_for(std::int64_t rows, bool last) const {
        return {outputs_, window_.complete_count(rows_ + rows, last)};
    }

    // As submit_on_handles. The measures must be the same each time, and outlive this. Results may
    // be longer than needed. If this throws, the series is as it was.
    std::shared_ptr<Submission> submit(const std::vector<HandleWork>& work, bool last,
                                       const Placement& placement, std::int64_t partition_rows,
                                       Submission::Callback when_done, std::int64_t* result_rows);

private:
    struct Column {
        Graph graph;
        std::vector<std::vector<Slice>> kept; // for each input, a piece of some partitions
    };

    void extend(Column& column, const CheckedWork& chunk, Span outputs, bool last,
                Submission& submission) const;

    Window window_;
    std::deque<Column> columns_;
    std::int64_t rows_ = 0;
    std::int64_t outputs_ = 0;
    bool ended_ = false;
    bool on_gpu_ = false;
    // Of the latest submission, if an expression may have had a fault in a row that is summarised.
    std::shared_ptr<const Submission> latest_;
    runtime::Handle verdict_;
};

} // namespace windrow::engine
