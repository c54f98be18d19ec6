// A table on another program's handles that goes on from one submission to the next. Each is a
// round of its TableGraphs, so its rows go through the host.
#pragma once

#include "src/exec/handles/chunks.hpp"
#include "src/exec/stream.hpp"

namespace windrow::engine {

class TableContinuation {
public:
    // A row is late if it lies more than `lateness` before a row of an earlier submission.
    TableContinuation(SharedPlan plan, std::int64_t lateness, bool drop_late);

    // As submit_table_job. The first `options` hold for the whole table. Results that find no room
    // wait for the next submission, which after the `last` may bring no rows.
    std::shared_ptr<Submission> submit(const std::vector<Chunks>& inputs,
                                       const std::vector<Chunks>& results, bool last,
                                       StreamOptions options,
                                       const std::shared_ptr<std::int64_t>& result_rows,
                                       Submission::Callback when_done);

private:
    class Table;

    SharedPlan plan_;
    std::int64_t lateness_;
    bool drop_late_;
    bool ended_ = false;
    std::shared_ptr<Table> table_; // which submissions keep until they end
};

} // namespace windrow::engine
