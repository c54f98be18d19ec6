// The steps of a round that put its results in order and deliver them.
#include <numeric>

#include "src/exec/stages/order.hpp"
#include "src/exec/table_round.hpp"

namespace windrow::engine {

using runtime::JobKind;

void TableGraph::start_placing() {
    Round& round = *round_;
    for (const Shard& shard : shards_) {
        round.pending = std::min(round.pending, shard.outlook().pending);
    }
    if (plan_->rolls()) {
        round.pending = std::min(round.pending, {next_number_, 0});
    }
    std::vector<Batch> results;
    for (Round::Share& share : round.shares) {
        if (share.results.rows > 0) {
            results.push_back(std::move(share.results));
        }
    }
    std::vector<Array> like = allocate_results(0);
    like.insert(like.begin(), plan_->rolls() ? 1 : 5, {Type::i64, {}, {}});
    if (is_part_) {
        round.unordered = std::move(results);
    } else {
        // Buckets are few, and each costs a sort and its keys.
        placer_.begin(std::move(results), std::move(like), round.pending,
                      plan_->rolls() ? task_rows_ : std::max(task_rows_ / 8, ops::block_rows));
    }
}

void TableGraph::take_back(Submission& step) {
    Round& round = *round_;
    std::int64_t rows = 0;
    for (std::size_t s = 0; s < shards_.size(); ++s) {
        round.first_rows[s] = std::exchange(rows, rows + shards_[s].new_rows());
    }
    if (rows != round.outputs) {
        throw Failure(Cause::system, "{} rows in step have {} results", rows, round.outputs);
    }
    std::vector<Partition>& partitions = round.input.partitions;
    const auto deliver = [&round, &partitions](std::size_t p) {
        const Partition own = std::move(partitions[p]);
        const Span outputs{own.first_number, own.first_number + own.batch.rows};
        const Buffer<std::int64_t> numbers(outputs.size());
        std::iota(numbers.begin(), numbers.end(), outputs.lo);
        round.deliver(p, {outputs,
                          in_input_order(round.in_step, own.groups, round.first_rows),
                          {{Type::i64, numbers.bytes(), nullptr}},
                          outputs.hi});
    };
    spread(
        step, JobKind::place, partitions.size(),
        [&](std::size_t p) { return partitions[p].batch.rows; }, deliver);
}

void TableGraph::distribute(Submission& step) {
    Round& round = *round_;
    if (!round.horizon.in_step) {
        round.in_step.clear(); // the shares have their parts
        start_placing();
    }
    round.shares.clear();
    round.chunks.clear();
    if (!round.keeps()) {
        round.rows = {};
    }
    spread(
        step, JobKind::order, round.keeps() ? shards_.size() : 0,
        [&](std::size_t s) {
            return std::min(shards_[s].active_rows() + shards_[s].waiting().active_rows(),
                            task_rows_ / 16) +
                   series_weight * shards_[s].active_series();
        },
        [this, &round](std::size_t s) { shards_[s].store(round.rows, round.first_series[s]); });
    if (round.horizon.in_step) {
        return take_back(step);
    }
    spread(step, JobKind::place, placer_.sources(), std::bind_front(&Placer::source_rows, &placer_),
           std::bind_front(&Placer::distribute, &placer_));
}

// `batch` is as finish_share makes it.
Results TableGraph::labelled(const Batch& batch, std::int64_t first) const {
    const auto column = batch.columns.begin();
    Results results{{first, first + batch.rows},
                    {column + (plan_->rolls() ? 1 : 5), batch.columns.end()}};
    if (plan_->rolls()) {
        results.labels = {column[0]};
        return results;
    }
    std::vector<SeriesId> ids(batch.rows);
    std::ranges::transform(Places(column[2].as<std::int64_t>(), batch.rows), ids.begin(),
                           std::bit_cast<SeriesId, std::int64_t>);
    results.labels = keys_of(shards_, ids);
    if (plan_->query.window.shape == Shape::bucket) {
        results.labels.insert(results.labels.end(), {column[3], column[4]});
    }
    results.order = {column[0], column[1]};
    // Buckets that never fill come after those that have, whose first numbers are times.
    if (round_ && round_->horizon.ended && lists_row_buckets(plan_->query.window)) {
        constexpr std::int64_t after_all_times = max_time - (std::int64_t{1} << 44);
        results.order[0] = Array::allocate(Type::i64, batch.rows);
        std::ranges::transform(Places(column[0].as<std::int64_t>(), batch.rows),
                               results.order[0].as<std::int64_t>(),
                               [](std::int64_t start) { return after_all_times + start; });
    }
    return results;
}

Results TableGraph::results_of(std::size_t bin, std::int64_t first) const {
    Results results = labelled(placer_.collect(bin), first);
    results.rows_passed = plan_->rolls() && bin + 1 == placer_.bins() ? round_->pending.first : 0;
    return results;
}

void TableGraph::collect(Submission& step) {
    Round& round = *round_;
    round.rows = {};
    if (round.horizon.in_step) {
        return;
    }
    if (is_part_) {
        return spread(
            step, JobKind::place, round.unordered.size(),
            [&](std::size_t i) { return round.unordered[i].rows; },
            [this, &round](std::size_t i) { round.deliver(i, labelled(round.unordered[i], 0)); });
    }
    const std::size_t bins = placer_.bins();
    round.first_rows.assign(1, delivered_);
    for (std::size_t bin = 0; bin <= bins; ++bin) {
        round.first_rows.push_back(round.first_rows.back() + placer_.bin_rows(bin));
    }
    round.outputs = round.first_rows[bins] - delivered_;
    spread(
        step, JobKind::place, bins + 1,
        [&](std::size_t bin) { return round.first_rows[bin + 1] - round.first_rows[bin]; },
        [this, &round, bins](std::size_t bin) {
            bin < bins ? round.deliver(bin, results_of(bin, round.first_rows[bin]))
                       : placer_.hold_back();
        });
}

} // namespace windrow::engine
