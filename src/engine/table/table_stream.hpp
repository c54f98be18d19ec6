// The stream for tables with keys or times. It works in rounds:
//
//     rows pile up -> regroup them with the held rows -> list the complete windows -> tasks
//
// One round's tasks run while the next round's rows come. A round has at least as many new rows as
// it holds old rows, results and keys, so those add a constant to the cost of a row.
#pragma once

#include "src/engine/table/keys.hpp"
#include "src/engine/table/outbox.hpp"
#include "src/engine/table/segment_graph.hpp"

namespace windrow::engine {

class TableStream final : public Stream {
public:
    TableStream(const Query& query, const std::vector<StreamColumn>& columns, StreamOptions options,
                Sink sink);
    ~TableStream() override;

    void push(const Batch& batch, bool lasting, bool last) override;
    void skip(const Totals& totals) override;
    void flush() override;
    void finish() override;
    std::int64_t partition_rows() const override { return partition_rows_; }

private:
    struct Step : SegmentStep {
        Listing listing;
    };

    void take_in(const Batch& batch, Span rows);
    void check_times(const Array& times, std::span<std::uint32_t> series);
    void regroup();
    void run_round(bool ended);
    Listing list(const Horizon& horizon);
    void fill(const Horizon& horizon, const Listing& listing, Span outputs);
    void retire();
    void check_overflow(const Step& step) const;
    void plan_next_round(std::int64_t nodes);

    Query query_;
    std::vector<StreamColumn> columns_;
    StreamOptions options_;
    Sink sink_;
    runtime::ReuseBuffers reuse_;
    std::unique_ptr<Lister> lister_;
    SegmentGraph graph_;
    Keys keys_;
    Intake intake_;
    HeldRows held_;
    std::vector<Kept> kept_;
    Outbox outbox_;
    std::optional<Step> running_;
    std::int64_t partition_rows_;
    std::int64_t least_round_rows_;
    std::int64_t round_rows_;
    std::int64_t newest_ = dawn;
    std::int64_t delivered_ = 0;
};

} // namespace windrow::engine
