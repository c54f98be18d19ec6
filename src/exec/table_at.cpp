// The parts of a round for the rows of another table, at whose times its last windows lie.
//
// Those rows are grouped and ordered as the table's own are, but into arrays apart, so they take no
// position in a series and change no result's bits. A row is answered in the first round in which
// all its windows are complete.
#include "src/exec/stages/order.hpp"
#include "src/exec/stages/windows_at.hpp"
#include "src/exec/table_round.hpp"

namespace windrow::engine {

using runtime::JobKind;

void TableGraph::order_at(Submission& step) {
    Round& round = *round_;
    std::vector<Partition>& partitions = round.input.at.partitions;
    std::vector<std::int64_t>& firsts = round.first_at_rows;
    std::int64_t rows = 0;
    for (const Shard& shard : shards_) {
        firsts.push_back(std::exchange(rows, rows + shard.waiting().active_rows()));
    }
    for (const Partition& partition : partitions) {
        firsts.push_back(std::exchange(rows, rows + std::ssize(partition.late)));
        next_number_ = partition.first_number + partition.batch.rows;
    }
    round.rows.at =
        std::make_shared<OrderedRows>(OrderedRows{{Array::allocate(Type::i64, rows)},
                                                  Array::allocate(Type::i64, rows),
                                                  true,
                                                  Buffer<ActiveSeries>(round.rows.series.size())});
    spread(
        step, JobKind::order, shards_.size(),
        [&](std::size_t s) {
            return shards_[s].waiting().size() + series_weight * shards_[s].active_series();
        },
        [this, &round](std::size_t s) {
            shards_[s].load_waiting(*round.rows.at, round.first_series[s], round.first_at_rows[s]);
        });
    spread(
        step, JobKind::order, partitions.size(),
        [&](std::size_t p) { return partitions[p].batch.rows; },
        [this, &round](std::size_t p) {
            move_into_order(*plan_->at_rows, std::exchange(round.input.at.partitions[p], {}),
                            round.first_at_rows, round.first_at_rows[shards_.size() + p],
                            *round.rows.at);
        });
}

void TableGraph::hold_back(Submission& step) {
    const Round& round = *round_;
    spread(
        step, JobKind::bounds, round.input.last ? 0 : round.chunks.size(),
        [&](std::size_t c) { return series_weight * round.chunks[c].series.size(); },
        [this, &round](std::size_t c) {
            for (const Step& later : std::span(plan_->steps).subspan(round.step)) {
                hold_back_incomplete(later.windows->query, round.horizon, round.rows,
                                     round.chunks[c].series);
            }
        });
}

void TableGraph::evict_waiting(const std::function<void(Batch, const Array&)>& take) {
    for (std::uint32_t s = 0; s < shards_.size(); ++s) {
        const auto [all, series] = shards_[s].evict_waiting();
        for (Span rows; rows.hi < all.rows;) {
            rows = {rows.hi, std::min(rows.hi + task_rows_, all.rows)};
            Batch some{rows.size(), shards_[s].keys().values_of(
                                        std::span(series).subspan(rows.lo, rows.size()))};
            some.columns.push_back(all.columns[0].from(rows.lo));
            take(std::move(some), all.columns[1].from(rows.lo));
        }
    }
}

} // namespace windrow::engine
