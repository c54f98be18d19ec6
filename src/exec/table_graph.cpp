#include "src/exec/table_graph.hpp"

#include "codelets/ops/segments.hpp"
#include "src/exec/stages/order.hpp"

namespace windrow::engine {
namespace {

using runtime::JobKind;

// Enough for the keys of one to fit a core's cache up to about a million in all.
constexpr std::size_t least_shards = 64;
// What a series costs a stage besides its rows, in rows.
constexpr std::int64_t series_weight = 8;
// A step this small takes less time than handing it to a worker.
constexpr std::int64_t most_inline_rows = 2048;
// Rounds grow with the keys, and leave buffers behind that are too small to be used again.
constexpr std::int64_t most_idle_bytes = std::int64_t{512} << 20;

Array words_of(const Buffer<std::int64_t>& words) { return {Type::i64, words.bytes(), nullptr}; }

} // namespace

struct TableGraph::Round {
    // Consecutive active series that one task lists: small ones, or one of any size.
    struct Chunk {
        Span series;
        std::int64_t weight;
        Frames frames = {};
        std::int64_t shares = 0; // of its windows
        std::int64_t nodes = 0;  // of the carries that it keeps
        SortKey pending = last_key;
    };
    // Some windows of a chunk, or else the nodes that its fold writes.
    struct Share {
        Chunk* chunk;
        Span outputs = {};
        Span nodes = {};
        Frames frames = {};
        SegmentTasks tasks = {};
        Batch results = {};
    };

    RoundInput input;
    Deliver deliver;
    Horizon horizon;
    std::vector<Groups> groups = {};
    std::vector<std::int64_t> first_series = {}; // of each shard
    std::vector<std::int64_t> first_rows = {};
    OrderedRows rows = {};
    std::vector<Chunk> chunks = {};
    std::deque<Share> shares = {};
    std::atomic<std::size_t> next_share = 0;
    bool cut = false;
    SortKey pending = last_key;
    std::vector<Batch> unordered = {}; // the results of a part
    std::int64_t outputs = 0;          // that it delivers

    bool keeps() const { return !horizon.ended || cut; }
};

TableGraph::TableGraph(SharedPlan plan, const StreamOptions& options)
    : TableGraph(std::move(plan), options, false) {}

TableGraph::TableGraph(SharedPlan plan, const StreamOptions& options, bool is_part)
    : plan_(std::move(plan)), placement_(options.placement.in_this_context()), is_part_(is_part),
      portion_(options.portion),
      partition_rows_(Budget(*plan_, options.memory).partition_rows(options)),
      reuse_(placement_.allows_cuda(), is_part ? 0 : std::min(options.memory / 8, most_idle_bytes)),
      aggregator_(*plan_, options.flag_floats), placer_(!plan_->rolls(), portion_.first_row),
      next_number_(portion_.first_row),
      delivered_(plan_->query.window.over_time() ? 0
                                                 : std::max<std::int64_t>(portion_.outputs.lo, 0)) {
    const std::size_t shards =
        plan_->query.keys == 0 ? 1 : std::max(least_shards, 2 * runtime::pipeline_depth());
    for (std::uint32_t shard = 0; shard < shards; ++shard) {
        shards_.emplace_back(shard, plan_->query.keys, portion_);
    }
    for (const StreamColumn& column : plan_->columns) {
        latest_types_.push_back({column.type, {}, {}});
    }
    latest_types_.resize(latest_types_.size() + (plan_->query.timing ? 1 : 0), {Type::i64, {}, {}});
}

TableGraph::~TableGraph() = default;

std::int64_t TableGraph::usual_round_rows() const {
    return partition_rows_ * static_cast<std::int64_t>(runtime::pipeline_depth());
}

Horizon TableGraph::horizon_of(const RoundInput& input) const {
    const Window& window = plan_->query.window;
    // Only the results of whole series come in the order of their keys.
    const bool sliced =
        input.last && window.shape == Shape::whole && holdings().keys > input.most_series;
    // Slices have no new rows. The buckets of rows that have filled come out before those that
    // never will.
    const bool ended = input.last && (has_more_ || !(sliced || lists_row_buckets(window)));
    Horizon horizon{input.last ? max_time : input.watermark, ended, 0, portion_.outputs.hi,
                    !plan_->rolls() || plan_->query.keys == 0};
    for (std::size_t s = 0; ended && sliced && s < shards_.size(); ++s) {
        horizon.slice_end = std::min(horizon.slice_end.value_or(max_time),
                                     shards_[s].slice_end(input.most_series / shards_.size() + 1));
    }
    return horizon;
}

void TableGraph::submit(RoundInput input, Deliver deliver, Submission& submission) {
    const Horizon horizon = horizon_of(input);
    round_.reset(new Round{std::move(input), std::move(deliver), horizon});
    take_step(0, submission);
}

void TableGraph::take_step(std::size_t step, Submission& submission) {
    static constexpr std::array steps{
        &TableGraph::group, &TableGraph::number,    &TableGraph::order,      &TableGraph::sort,
        &TableGraph::list,  &TableGraph::aggregate, &TableGraph::distribute, &TableGraph::collect};
    if (step == steps.size()) {
        return end_round();
    }
    submission.nest(std::bind_front(steps.at(step), this),
                    [this, step, &submission](bool succeeded) {
                        if (succeeded) {
                            take_step(step + 1, submission);
                        }
                    });
}

// Calls `work` for each number below `count`, in tasks that are worth their cost.
void TableGraph::spread(Submission& step, JobKind kind, std::size_t count,
                        const std::function<std::int64_t(std::size_t)>& rows_of,
                        const std::function<void(std::size_t)>& work) const {
    for (std::size_t first = 0, end = 0; first < count; first = end) {
        std::int64_t rows = 0;
        while (end < count && rows < partition_rows_ / 4) {
            rows += rows_of(end++);
        }
        const auto some = [work, first, end] {
            for (std::size_t i = first; i < end; ++i) {
                work(i);
            }
        };
        end - first == count&& rows <= most_inline_rows ? some()
                                                        : step.run(kind, rows, some, first);
    }
}

void TableGraph::group(Submission& step) {
    const std::vector<Partition>& partitions = round_->input.partitions;
    round_->groups.resize(partitions.size());
    spread(
        step, JobKind::group, partitions.size(),
        [&](std::size_t p) { return plan_->query.keys > 0 ? partitions[p].batch.rows : 1; },
        [this, &partitions](std::size_t p) {
            round_->groups[p] = engine::group(*plan_, partitions[p], shards_.size());
        });
}

void TableGraph::number(Submission& step) {
    const auto weight = [&](std::size_t s) {
        std::int64_t groups = shards_[s].series_count() / series_weight;
        for (const Groups& of : round_->groups) {
            groups += of.of_shard(s).size();
        }
        return series_weight * groups;
    };
    spread(step, JobKind::group, shards_.size(), weight, [this](std::size_t s) {
        shards_[s].number(round_->input.partitions, round_->groups, round_->horizon);
    });
}

// The rows of one series that come as whole arrays, in order, stay where they are.
void TableGraph::allocate_rows(std::int64_t rows, std::int64_t series) {
    const std::vector<Partition>& partitions = round_->input.partitions;
    OrderedRows& ordered = round_->rows;
    ordered.timed = plan_->query.timing.has_value();
    ordered.series.resize(series);
    if (plan_->rolls() || plan_->names_rows || lists_row_buckets(plan_->query.window)) {
        ordered.numbers = Array::allocate(Type::i64, rows);
    }
    std::vector<bool> gaps(latest_types_.size());
    for (const Partition& partition : partitions) {
        ordered.columns = ordered_columns(*plan_, partition);
        for (std::size_t c = 0; c < gaps.size(); ++c) {
            latest_types_[c].type = ordered.columns[c].type;
            gaps[c] = gaps[c] || ordered.columns[c].valid;
        }
    }
    if (plan_->query.keys == 0 && !partitions.empty() && !round_->input.disordered &&
        shards_[0].held_rows() == 0 &&
        std::ranges::all_of(partitions, [](const Partition& of) { return of.late.empty(); }) &&
        are_contiguous(partitions)) {
        ordered.columns = ordered_columns(*plan_, partitions.front());
        return;
    }
    ordered.columns.clear();
    for (std::size_t c = 0; c < gaps.size(); ++c) {
        const bool held =
            std::ranges::any_of(shards_, [c](const Shard& shard) { return shard.has_validity(c); });
        ordered.columns.push_back(Array::allocate(latest_types_[c].type, rows, gaps[c] || held));
    }
}

void TableGraph::order(Submission& step) {
    Round& round = *round_;
    const std::vector<Partition>& partitions = round.input.partitions;
    std::int64_t series = 0;
    std::int64_t rows = 0;
    for (const Shard& shard : shards_) {
        round.first_series.push_back(std::exchange(series, series + shard.active_series()));
        round.first_rows.push_back(std::exchange(rows, rows + shard.active_rows()));
    }
    // Late rows get spare places after all others.
    for (const Partition& partition : partitions) {
        round.first_rows.push_back(std::exchange(rows, rows + std::ssize(partition.late)));
        next_number_ = partition.first_number + partition.batch.rows;
    }
    allocate_rows(rows, series);
    spread(
        step, JobKind::order, shards_.size(),
        [&](std::size_t s) {
            return shards_[s].active_series() > 0
                       ? shards_[s].held_rows() + series_weight * shards_[s].active_series()
                       : 0;
        },
        [this, &round](std::size_t s) {
            shards_[s].load(round.rows, round.first_series[s], round.first_rows[s]);
        });
    spread(
        step, JobKind::order, partitions.size(),
        [&](std::size_t p) { return partitions[p].batch.rows; },
        [this, &round](std::size_t p) {
            Partition& partition = round.input.partitions[p];
            move_into_order(*plan_, partition, round.groups[p], round.first_rows,
                            round.first_rows[shards_.size() + p], round.rows);
            partition = {};
            round.groups[p] = {};
        });
}

void TableGraph::cut_series() {
    const std::span<const ActiveSeries> all = round_->rows.series;
    for (auto first = all.begin(); first != all.end();) {
        const auto weight_to = [&](const ActiveSeries& last) {
            return last.first + last.held() - first->first + (&last - &*first + 1);
        };
        const auto end = std::partition_point(first + 1, all.end(), [&](const ActiveSeries& last) {
            return weight_to(last) <= partition_rows_;
        });
        round_->chunks.push_back({{first - all.begin(), end - all.begin()}, weight_to(end[-1])});
        first = end;
    }
}

void TableGraph::sort(Submission& step) {
    cut_series();
    const std::vector<Round::Chunk>& chunks = round_->chunks;
    spread(
        step, JobKind::order, round_->input.disordered ? chunks.size() : 0,
        [&](std::size_t c) { return chunks[c].weight; },
        [this, &chunks](std::size_t c) { sort_by_time(round_->rows, chunks[c].series); });
}

void TableGraph::list_chunk(std::size_t index) {
    Round::Chunk& chunk = round_->chunks[index];
    const OrderedRows& rows = round_->rows;
    const std::unique_ptr<Bounds> bounds = make_bounds(plan_->query, round_->horizon);
    // A series has one hole at most, so none is made while totals are to come.
    chunk.frames = bounds->list(rows, chunk.series, !plan_->needs_rows && !portion_.skips);
    for (const ActiveSeries& series :
         std::span(&rows.series[chunk.series.lo], chunk.series.size())) {
        chunk.nodes += ops::carry_size(series.kept.hole);
        chunk.pending = std::min(chunk.pending, series.kept.outlook.pending);
    }
    // Reading a window is the price of a task, so it should do as much again.
    if (const std::int64_t count = chunk.frames.count; count > 0) {
        std::int64_t enough = partition_rows_;
        for (const std::int64_t output : {std::int64_t{0}, count / 2, count - 1}) {
            const Frames one = bounds->complete(*plan_, rows, chunk.frames, {output, output + 1});
            const Span hole = rows.series[one.groups[0].series].hole;
            enough = std::max(enough,
                              one.ranges[0].size() - (one.ranges[0].holds(hole) ? hole.size() : 0));
        }
        chunk.shares = std::min(count, ops::divide_up(count + chunk.weight, 2 * enough));
    }
}

void TableGraph::list(Submission& step) {
    const std::vector<Round::Chunk>& chunks = round_->chunks;
    round_->horizon.quota = std::max<std::int64_t>(
        2 * partition_rows_ / std::max<std::int64_t>(round_->rows.series.size(), 1), 2);
    const auto weight = [&](std::size_t c) {
        return plan_->query.window.shape == Shape::bucket
                   ? chunks[c].weight
                   : 2 * series_weight * chunks[c].series.size();
    };
    spread(step, JobKind::bounds, chunks.size(), weight,
           std::bind_front(&TableGraph::list_chunk, this));
}

void TableGraph::aggregate(Submission& step) {
    Round& round = *round_;
    round.cut =
        std::ranges::any_of(round.chunks, [](const Round::Chunk& of) { return of.frames.cut; });
    nodes_ = 0;
    for (Round::Chunk& chunk : round.chunks) {
        const std::int64_t count = chunk.frames.count;
        for (std::int64_t i = 0; i < chunk.shares; ++i) {
            const auto start = [&](std::int64_t share) {
                return count / chunk.shares * share + std::min(share, count % chunk.shares);
            };
            round.shares.push_back({&chunk, {start(i), start(i + 1)}});
        }
        if (chunk.nodes > 0 && round.keeps()) {
            round.shares.push_back({&chunk, {}, {nodes_, nodes_ + chunk.nodes}});
            nodes_ += chunk.nodes;
        }
        round.pending = std::min(round.pending, chunk.pending);
    }
    aggregator_.begin(round.rows, nodes_, round.keeps());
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
            const OrderedRows& rows = round_->rows;
            if (share.outputs.empty()) {
                return aggregator_.fold(rows, share.chunk->series, share.nodes.lo, share.tasks,
                                        own);
            }
            share.frames = make_bounds(plan_->query, round_->horizon)
                               ->complete(*plan_, rows, share.chunk->frames, share.outputs);
            aggregator_.evaluate(rows, share.frames, share.tasks, own);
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
        const ActiveSeries& series = round_->rows.series[frames.group_of(overflow->output)->series];
        const std::string whose =
            plan_->query.keys > 0
                ? fmt::format(" of the key '{}'",
                              shards_[series.id.shard].keys().describe(series.id.index))
            : plan_->query.timing ? " in time order"
                                  : "";
        step.record(overflow_failure(overflow->measure, frames.ranges[overflow->output], whose),
                    ops::sign_bit + index);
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

void TableGraph::distribute(Submission& step) {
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
    round.shares.clear();
    round.chunks.clear();
    if (!round.keeps()) {
        round.rows = {};
    }
    std::vector<Array> like = aggregator_.allocate_results(0);
    like.insert(like.begin(), plan_->rolls() ? 1 : 5, {Type::i64, {}, {}});
    if (is_part_) {
        round.unordered = std::move(results);
    } else {
        placer_.begin(std::move(results), std::move(like), round.pending, partition_rows_);
    }
    spread(
        step, JobKind::order, round.keeps() ? shards_.size() : 0,
        [&](std::size_t s) {
            return std::min(shards_[s].active_rows(), partition_rows_ / 16) +
                   series_weight * shards_[s].active_series();
        },
        [this, &round](std::size_t s) { shards_[s].store(round.rows, round.first_series[s]); });
    spread(step, JobKind::place, placer_.sources(), std::bind_front(&Placer::source_rows, &placer_),
           std::bind_front(&Placer::distribute, &placer_));
}

// `batch` is as finish_share makes it.
Results TableGraph::labelled(const Batch& batch, std::int64_t first, bool with_sort_keys) const {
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
    results.labels.insert(results.labels.begin(), column, column + (with_sort_keys ? 2 : 0));
    return results;
}

Results TableGraph::results_of(std::size_t bin, std::int64_t first) const {
    Results results = labelled(placer_.collect(bin), first, false);
    results.rows_passed = plan_->rolls() && bin + 1 == placer_.bins() ? round_->pending.first : 0;
    return results;
}

void TableGraph::collect(Submission& step) {
    Round& round = *round_;
    round.rows = {};
    if (is_part_) {
        return spread(
            step, JobKind::place, round.unordered.size(),
            [&](std::size_t i) { return round.unordered[i].rows; },
            [this, &round](std::size_t i) {
                round.deliver(i, labelled(round.unordered[i], 0, true));
            });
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

void TableGraph::end_round() {
    placer_.end();
    delivered_ += round_->outputs;
    has_more_ = round_->cut || round_->input.last != round_->horizon.ended ||
                round_->horizon.slice_end.value_or(max_time) != max_time;
    round_.reset();
}

Holdings TableGraph::holdings() const {
    Holdings held{.results = placer_.waiting(),
                  .nodes = nodes_,
                  .node_bytes = static_cast<std::int64_t>(aggregator_.node_bytes())};
    for (const Shard& shard : shards_) {
        held.keys += shard.series_count();
        held.key_bytes += static_cast<std::int64_t>(shard.bytes());
        held.watched += shard.watched();
        held.rows += shard.held_rows();
        held.carried += shard.carried();
    }
    return held;
}

void TableGraph::skip(const Totals& totals) {
    shards_.front().skip(totals.rows);
    aggregator_.adopt(totals);
    portion_.skips = false;
    next_number_ = totals.rows.hi;
}

RoundUnderWay::RoundUnderWay(TableGraph& graph, RoundInput input)
    : submission_(Submission::make(graph.placement())) {
    const auto deliver = [this](std::size_t piece, Results results) {
        const std::lock_guard lock(mutex_);
        pieces_.emplace(piece, std::move(results));
    };
    submission_->fill_and_seal([&] { graph.submit(std::move(input), deliver, *submission_); });
}

std::map<std::size_t, Results> RoundUnderWay::wait() {
    submission_->wait_for_success();
    return std::exchange(pieces_, {});
}

} // namespace windrow::engine
