// The steps of a round that list its windows and aggregate them.
#include "codelets/ops/segments.hpp"
#include "src/exec/table_round.hpp"

namespace windrow::engine {
namespace {

using runtime::JobKind;

Array words_of(const Buffer<std::int64_t>& words) { return {Type::i64, words.bytes(), nullptr}; }

} // namespace

TableGraph::Pass TableGraph::pass() {
    const Step* const step = step_in_hand();
    Horizon horizon = round_->horizon;
    if (step == nullptr) {
        return {*plan_, round_->rows, horizon, aggregators_.back()};
    }
    horizon.ended = round_->input.last;
    horizon.outputs_end = max_time;
    horizon.in_step = true; // its results need no numbers
    return {*step->windows, round_->view, horizon, aggregators_[round_->step]};
}

void TableGraph::list_chunk(std::size_t index) {
    Round::Chunk& chunk = round_->chunks[index];
    const auto [plan, rows, horizon, aggregator] = pass();
    if (step_in_hand() != nullptr) {
        view_series(chunk.series);
    }
    const std::unique_ptr<Bounds> bounds = make_bounds(plan.query, horizon);
    const std::unique_ptr<Bounds> ending =
        rows.ended.size() > 0 ? make_bounds(plan.query, {max_time, true, ops::endless}) : nullptr;
    // A series has one hole at most, so none is made while totals are to come.
    chunk.frames =
        bounds->list(rows, chunk.series, !plan.needs_rows && !portion_.skips, ending.get());
    for (const ActiveSeries& series :
         std::span(&rows.series[chunk.series.lo], chunk.series.size())) {
        chunk.nodes += ops::carry_size(series.kept.hole);
        chunk.pending = std::min(chunk.pending, series.kept.outlook.pending);
    }
    // Reading a window is the price of a task, so it should do as much again.
    if (const std::int64_t count = chunk.frames.count; count > 0) {
        std::int64_t enough = task_rows_;
        // At another table's times, no window slides, and each costs as much as reading many rows.
        const auto tasks = static_cast<std::int64_t>(runtime::pipeline_depth());
        const std::int64_t dearer =
            plan.query.at && !plan.needs_rows ? std::clamp<std::int64_t>(tasks / 4, 1, 8) : 1;
        for (const std::int64_t output : {std::int64_t{0}, count / 2, count - 1}) {
            const Frames one = bounds->complete(plan, rows, chunk.frames, {output, output + 1});
            const Span hole = rows.series[one.groups[0].series].hole;
            const Span range = one.range(rows, one.groups[0], 0);
            enough =
                std::max(enough, (range.size() - (range.holds(hole) ? hole.size() : 0)) / dearer);
        }
        chunk.shares = std::min(count, ops::divide_up(count + chunk.weight, 2 * enough));
    }
}

void TableGraph::list(Submission& step) {
    const std::vector<Round::Chunk>& chunks = round_->chunks;
    round_->horizon.quota = std::max<std::int64_t>(
        2 * partition_rows_ / std::max<std::int64_t>(round_->rows.series.size(), 1), 2);
    const bool own = step_in_hand() == nullptr;
    if (!own) {
        begin_windows();
    }
    const auto weight = [&](std::size_t c) {
        return own && plan_->query.window.shape == Shape::bucket
                   ? chunks[c].weight
                   : 2 * series_weight * chunks[c].series.size();
    };
    spread(step, JobKind::bounds, chunks.size(), weight,
           std::bind_front(&TableGraph::list_chunk, this));
    const auto holds = [](const Shard& shard) { return shard.active_rows() > shard.new_rows(); };
    const std::vector<Partition>& partitions = round_->input.partitions;
    spread(
        step, JobKind::place,
        own && round_->horizon.in_step && std::ranges::any_of(shards_, holds) ? shards_.size() : 0,
        [&](std::size_t s) {
            return std::min(shards_[s].new_rows(),
                            shards_[s].active_series() * std::ssize(partitions));
        },
        [this, &partitions](std::size_t s) { shards_[s].discount_held(partitions); });
}

void TableGraph::aggregate(Submission& step) {
    Round& round = *round_;
    round.cut =
        std::ranges::any_of(round.chunks, [](const Round::Chunk& of) { return of.frames.cut; });
    const Pass in_hand = pass();
    const bool own = step_in_hand() == nullptr;
    const bool keeps = !in_hand.horizon.ended || round.cut;
    std::int64_t& nodes = nodes_[round.step] = 0;
    std::int64_t windows = 0;
    for (Round::Chunk& chunk : round.chunks) {
        const std::int64_t count = chunk.frames.count;
        for (std::int64_t i = 0; i < chunk.shares; ++i) {
            const auto start = [&](std::int64_t share) {
                return count / chunk.shares * share + std::min(share, count % chunk.shares);
            };
            round.shares.push_back({&chunk, {start(i), start(i + 1)}, {}, windows});
        }
        windows += count;
        if (chunk.nodes > 0 && keeps) {
            round.shares.push_back({&chunk, {}, {nodes, nodes + chunk.nodes}});
            nodes += chunk.nodes;
        }
        round.pending = std::min(round.pending, own ? chunk.pending : last_key);
    }
    in_hand.aggregator.begin(in_hand.rows, nodes, keeps);
    if (own && writes_results()) {
        round.in_step = allocate_results(round.outputs = windows);
    } else if (writes_results()) {
        allocate_picked(windows);
    }
    // Few are under way at a time, so that their ranges are still in a cache when they are read.
    for (std::size_t lane = 0; lane < 2 * runtime::pipeline_depth(); ++lane) {
        start_share(step);
    }
}

void TableGraph::start_share(Submission& step) {
    const std::size_t index = round_->next_share++;
    if (index >= round_->shares.size()) {
        return;
    }
    Round::Share& share = round_->shares[index];
    const auto fill = [this, &share](Submission& own) {
        const auto work = [this, &share, &own](std::size_t /*only*/) {
            const auto [plan, rows, horizon, aggregator] = pass();
            if (share.outputs.empty()) {
                return aggregator.fold(rows, share.chunk->series, share.nodes.lo, share.tasks, own);
            }
            share.frames = make_bounds(plan.query, horizon)
                               ->complete(plan, rows, share.chunk->frames, share.outputs);
            if (writes_results()) {
                share.tasks.results =
                    room_for({share.earlier + share.outputs.lo, share.earlier + share.outputs.hi});
            }
            plan.picks ? pick(share.frames, share.tasks.results)
                       : aggregator.evaluate(rows, share.frames, share.tasks, own);
        };
        const std::int64_t size = share.outputs.size() + series_weight * share.chunk->series.size();
        spread(
            own, JobKind::bounds, 1, [size](std::size_t /*only*/) { return size; }, work);
    };
    step.nest(fill, [this, index, &step](bool succeeded) {
        if (succeeded) {
            finish_share(index, step);
            start_share(step);
        }
    });
}

// Of several failures, the same one is reported whichever comes first.
void TableGraph::finish_share(std::size_t index, Submission& step) try {
    Round::Share& share = round_->shares[index];
    const Frames frames = std::move(share.frames);
    if (const auto overflow = share.tasks.finish()) {
        const Frames::Group& group = *frames.group_of(overflow->output);
        const ActiveSeries& series = round_->rows.series[group.series];
        const std::string whose =
            plan_->query.keys > 0
                ? fmt::format(" of the key '{}'",
                              shards_[series.id.shard].keys().describe(series.id.index))
            : plan_->query.timing ? " in time order"
                                  : "";
        step.record(overflow_failure(overflow->measure,
                                     frames.range(pass().rows, group, overflow->output), whose),
                    ops::sign_bit + index);
    }
    if (step_in_hand() != nullptr) {
        return keep_results(frames, std::exchange(share.tasks.results, {}));
    }
    if (round_->horizon.in_step) {
        return;
    }
    share.results = {frames.count, {words_of(frames.first_keys)}};
    std::vector<Array>& columns = share.results.columns;
    if (!plan_->rolls()) {
        Buffer<std::int64_t> ids(frames.count);
        std::int64_t first = 0;
        for (const Frames::Group& group : frames.groups) {
            std::fill(&ids[std::exchange(first, group.end)], &ids[group.end],
                      std::bit_cast<std::int64_t>(round_->rows.series[group.series].id));
        }
        columns.insert(columns.end(), {words_of(frames.second_keys), words_of(ids),
                                       words_of(frames.starts), words_of(frames.ends)});
    }
    columns.insert(columns.end(), share.tasks.results.begin(), share.tasks.results.end());
    share.tasks.results.clear();
} catch (const Failure& failure) {
    step.record(failure, index + 1);
}

} // namespace windrow::engine
