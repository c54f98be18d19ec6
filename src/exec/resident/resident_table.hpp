// The tasks for a table that one device holds whole. They are the stages of table_graph.hpp, with
// one task for all rows, and handles between them:
//
//     group      keys and times -> what they are like
//     order      those -> a permutation and offsets;  the values -> in that order
//     steps      as the stages below, for each kind of window -> more ordered columns
//     bounds     times -> how many windows there are;  then each one's range and labels
//     aggregate  ranges -> results
//     compute    results -> those of `then`
//     place      labels -> a permutation;  results -> in that order
//
// Only sizes go to the host, where the callback that gets them submits the next tasks.
#pragma once

#include "src/exec/submission.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

using ChunkedColumn = std::vector<Slice>;

struct TableHandles {
    SharedPlan plan;
    std::vector<ChunkedColumn>
        inputs; // the columns, any keys and the time; then likewise of another table
    std::vector<ChunkedColumn> results; // any labels, then the plan's

    static std::int64_t length_of(const ChunkedColumn& column) {
        return column.empty() ? 0 : column.back().span.hi;
    }
    std::int64_t rows() const { return length_of(inputs.front()); }
    // Those that the windows are of: the other table's, if there is one.
    std::int64_t owners() const { return length_of(inputs.back()); }
    std::int64_t room() const { return length_of(results.front()); }
    // Whether the kernels can count its rows, and run its plan.
    bool can_reside() const;
    // Its own, and those that its largest task needs besides.
    std::size_t resident_bytes() const;
};

// No other task may use the handles until `then` is called. That gets the number of result rows,
// which is 0 if a task has failed. It gets nothing if the table needs a TableGraph: because
// list_window says so, or to find out what is wrong with its rows.
void submit_resident_table(const TableHandles& table, Submission& submission,
                           std::function<void(std::optional<std::int64_t>)> then);

} // namespace windrow::engine
