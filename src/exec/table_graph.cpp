#include "src/exec/table_graph.hpp"

#include "src/exec/stages/order.hpp"
#include "src/exec/table_round.hpp"

namespace windrow::engine {
namespace {

using runtime::JobKind;

// Enough for the keys of one to fit a core's cache up to about a million in all.
constexpr std::size_t least_shards = 64;
// A step this small takes less time than handing it to a worker.
constexpr std::int64_t most_inline_rows = 2048;
// Rounds grow with the keys, and leave buffers behind that are too small to be used again.
constexpr std::int64_t most_left_bytes = std::int64_t{512} << 20;

} // namespace

TableGraph::TableGraph(SharedPlan plan, const StreamOptions& options)
    : TableGraph(std::move(plan), options, false) {}

TableGraph::TableGraph(SharedPlan plan, const StreamOptions& options, bool is_part)
    : plan_(std::move(plan)), placement_(options.placement.in_this_context()), is_part_(is_part),
      portion_(options.portion),
      partition_rows_(Budget(*plan_, options.memory).partition_rows(options)),
      is_live_(options.open_ended && !placement_.cuts_for_gpu()),
      reuse_(false, is_part ? 0 : std::min(options.memory / 8, most_left_bytes)),
      flag_floats_(options.flag_floats), placer_(!plan_->rolls(), portion_.first_row),
      next_number_(portion_.first_row),
      delivered_(plan_->query.window.over_time() ? 0
                                                 : std::max<std::int64_t>(portion_.outputs.lo, 0)) {
    const std::size_t shards =
        plan_->query.keys == 0 ? 1 : std::max(least_shards, 2 * runtime::pipeline_depth());
    for (std::uint32_t shard = 0; shard < shards; ++shard) {
        shards_.emplace_back(shard, plan_->query.keys, portion_);
    }
    for (const Columns* const columns : {&plan_->columns, &plan_->derived}) {
        for (const StreamColumn& column : *columns) {
            latest_types_.push_back({column.type, {}, {}});
        }
    }
    using Graph = TableGraph;
    parts_ = {&Graph::group_round, &Graph::number, &Graph::order, &Graph::sort};
    parts_.insert(parts_.end(), plan_->expiry != max_time ? 1 : 0, &Graph::expire);
    bool holds_back = false;
    for (const Step& step : plan_->steps) {
        if (step.windows && step.windows->query.at && !std::exchange(holds_back, true)) {
            parts_.push_back(&Graph::hold_back);
        }
        static const Plan none;
        aggregators_.emplace_back(step.windows ? *step.windows : none, flag_floats_);
        if (step.windows) {
            parts_.insert(parts_.end(), {&Graph::list, &Graph::aggregate, &Graph::end_windows});
        } else {
            parts_.insert(parts_.end(), {&Graph::begin_layer, &Graph::derive});
        }
    }
    parts_.insert(parts_.end(),
                  {&Graph::list, &Graph::aggregate, &Graph::distribute, &Graph::collect});
    aggregators_.emplace_back(*plan_, flag_floats_);
    nodes_.resize(aggregators_.size());
    latest_types_.resize(latest_types_.size() + (plan_->query.timing ? 1 : 0), {Type::i64, {}, {}});
    unheld_.resize(latest_types_.size());
    if (!plan_->query.timing && plan_->query.keys > 0 && !is_part) {
        expect_order();
    }
    for (std::size_t i = 0; plan_->at_rows && plan_->picks && i < plan_->picks->size(); ++i) {
        unheld_[(*plan_->picks)[i]] = i;
    }
}

void TableGraph::expect_order() {
    const auto trails = [](const Window& window) {
        return window.shape == Shape::rolling && window.step == 1 &&
               window.anchor == Anchor::trailing && window.shift <= 0;
    };
    in_step_ = plan_->expiry == max_time && !plan_->at_rows && trails(plan_->query.window) &&
               std::ranges::all_of(plan_->steps, [&](const Step& step) {
                   return !step.windows || trails(step.windows->query.window);
               });
    for (std::size_t i = 0; in_step_ && plan_->picks && i < plan_->picks->size(); ++i) {
        unheld_[(*plan_->picks)[i]] = plan_->only_picked[i] ? std::optional(i) : std::nullopt;
    }
}

TableGraph::~TableGraph() = default;

std::int64_t TableGraph::usual_round_rows() const {
    const std::int64_t tables = plan_->at_rows ? 2 : 1;
    return tables * partition_rows_ * static_cast<std::int64_t>(runtime::pipeline_depth());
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
    horizon.in_step = in_step_ && !input.partitions.empty();
    horizon.expiry = plan_->expiry;
    horizon.at_watermark = input.last ? max_time : input.at.watermark;
    return horizon;
}

// Someone waits for a small round, which takes as long as one task of each of its steps.
void TableGraph::cut_finer(std::vector<Partition>& partitions) {
    const auto share_of = [this](std::int64_t rows) {
        const auto tasks = static_cast<std::int64_t>(runtime::pipeline_depth());
        return std::min(std::max(rows / tasks, 2 * ops::block_rows), partition_rows_);
    };
    std::int64_t rows = 0;
    std::ranges::for_each(partitions, [&](const Partition& of) { rows += of.batch.rows; });
    task_rows_ = share_of(rows + holdings().rows);
    for (Partition& whole : std::exchange(partitions, {})) {
        const std::int64_t count = whole.batch.rows / share_of(rows);
        if (count < 2 || whole.is_grouped() || !whole.late.empty() || whole.numbers.values) {
            partitions.push_back(std::move(whole));
            continue;
        }
        for (std::int64_t i = 0; i < count; ++i) {
            const Span own{whole.batch.rows * i / count, whole.batch.rows * (i + 1) / count};
            partitions.push_back({whole.first_number + own.lo, rows_in(whole.batch, own)});
        }
    }
}

void TableGraph::submit(RoundInput input, Deliver deliver, Submission& submission) {
    if (is_live_) {
        cut_finer(input.partitions);
    }
    const Horizon horizon = horizon_of(input);
    round_.reset(new Round{std::move(input), std::move(deliver), horizon});
    take_step(0, submission);
}

void TableGraph::take_step(std::size_t step, Submission& submission) {
    if (step == parts_.size()) {
        return end_round();
    }
    submission.nest(std::bind_front(parts_[step], this), [this, step, &submission](bool succeeded) {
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
        while (end < count && rows < task_rows_ / 4) {
            rows += rows_of(end++);
        }
        const auto some = [work, first, end] {
            for (std::size_t i = first; i < end; ++i) {
                work(i);
            }
        };
        const bool small = end - first == count && rows <= most_inline_rows;
        small ? some() : step.run(kind, rows, some, first);
    }
}

void TableGraph::group(std::span<Partition> partitions, std::span<Partition> at,
                       Submission& step) const {
    const auto group_all = [&](const Plan* plan, std::span<Partition> all) {
        const auto weight = [&](std::size_t p) {
            return plan_->query.keys > 0 && !all[p].is_grouped() ? all[p].batch.rows : 1;
        };
        spread(step, JobKind::group, all.size(), weight, [this, plan, all](std::size_t p) {
            if (!all[p].is_grouped()) {
                all[p].groups = engine::group(*plan, all[p], shards_.size());
            }
        });
    };
    group_all(plan_.get(), partitions);
    group_all(plan_->at_rows.get(), at);
}

void TableGraph::group_round(Submission& step) {
    group(round_->input.partitions, round_->input.at.partitions, step);
}

// What fails here fails again in its own round.
void TableGraph::group_ahead(std::span<Partition> partitions, std::span<Partition> at,
                             Submission& submission) const {
    Placement later = placement_;
    later.priority -= later.priority > starpu_sched_get_min_priority() ? 1 : 0;
    const auto own = Submission::make(later);
    own->attempt([&] { group(partitions, at, *own); });
    own->seal([done = submission.hold()](const Submission& /*ended*/) { done(); });
}

void TableGraph::number(Submission& step) {
    const auto weight = [&](std::size_t s) {
        std::int64_t groups = shards_[s].series_count() / series_weight;
        for (const auto* const all : {&round_->input.partitions, &round_->input.at.partitions}) {
            for (const Partition& partition : *all) {
                groups += partition.groups.of_shard(s).size();
            }
        }
        return series_weight * groups;
    };
    spread(step, JobKind::group, shards_.size(), weight, [this](std::size_t s) {
        shards_[s].number(round_->input.partitions,
                          plan_->at_rows ? &round_->input.at.partitions : nullptr, round_->horizon,
                          dormant_.get());
    });
}

// The rows of one series that come as whole arrays, in order, stay where they are. Returns
// whether anything must be written.
bool TableGraph::allocate_rows(std::int64_t rows, std::int64_t series) {
    const std::vector<Partition>& partitions = round_->input.partitions;
    OrderedRows& ordered = round_->rows;
    ordered.timed = plan_->query.timing.has_value();
    ordered.series.resize(series);
    ordered.passes = plan_->steps.empty() ? 0 : aggregators_.size();
    ordered.progress.resize(series * static_cast<std::int64_t>(ordered.passes));
    round_->places = rows;
    if ((plan_->rolls() && !in_step_ && !plan_->at_rows) || plan_->names_rows ||
        plan_->expiry != max_time || lists_row_buckets(plan_->query.window)) {
        ordered.numbers = Array::allocate(Type::i64, rows);
    }
    const auto is_derived = [&](std::size_t c) {
        return c >= plan_->columns.size() && c < plan_->ordered_values();
    };
    std::vector<bool> gaps(latest_types_.size());
    for (const Partition& partition : partitions) {
        ordered.columns = ordered_columns(*plan_, partition);
        for (std::size_t c = 0; c < gaps.size(); ++c) {
            latest_types_[c].type = is_derived(c) ? latest_types_[c].type : ordered.columns[c].type;
            gaps[c] = gaps[c] || ordered.columns[c].valid;
        }
    }
    if (plan_->query.keys == 0 && plan_->steps.empty() && !partitions.empty() &&
        !round_->input.disordered && shards_[0].held_rows() == 0 &&
        std::ranges::all_of(partitions, [](const Partition& of) { return of.late.empty(); }) &&
        are_contiguous(partitions)) {
        ordered.columns = ordered_columns(*plan_, partitions.front());
        return ordered.numbers.values != nullptr;
    }
    ordered.columns.clear();
    for (std::size_t c = 0; c < gaps.size(); ++c) {
        const bool held =
            std::ranges::any_of(shards_, [c](const Shard& shard) { return shard.has_validity(c); });
        const Type type = latest_types_[c].type;
        ordered.columns.push_back(unheld_[c] ? Array{type, {}, {}}
                                  : is_derived(c)
                                      ? ResultKind{{}, type}.allocate(rows, flag_floats_)
                                      : Array::allocate(type, rows, gaps[c] || held));
    }
    return true;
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
        next_number_ =
            plan_->at_rows ? next_number_ : partition.first_number + partition.batch.rows;
    }
    const bool moves = allocate_rows(rows, series);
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
        [&](std::size_t p) { return moves ? partitions[p].batch.rows : 1; },
        [this, &round](std::size_t p) {
            Partition& partition = round.input.partitions[p];
            move_into_order(*plan_, partition, round.first_rows,
                            round.first_rows[shards_.size() + p], round.rows);
            partition.batch.columns.clear();
            partition.groups.keys.clear();
            partition.groups.first_rows = {};
            if (!in_step_) {
                partition = {};
            }
        });
    if (plan_->at_rows) {
        order_at(step);
    }
}

void TableGraph::cut_series() {
    const std::span<const ActiveSeries> all = round_->rows.series;
    for (auto first = all.begin(); first != all.end();) {
        const auto weight_to = [&](const ActiveSeries& last) {
            const Span series{first - all.begin(), &last - all.data() + 1};
            const OrderedRows* const at = round_->rows.at.get();
            return round_->rows.places_of(series).size() + series.size() +
                   (at != nullptr ? at->places_of(series).size() : 0);
        };
        const auto end = std::partition_point(first + 1, all.end(), [&](const ActiveSeries& last) {
            return weight_to(last) <= task_rows_;
        });
        round_->chunks.push_back({{first - all.begin(), end - all.begin()}, weight_to(end[-1])});
        first = end;
    }
}

void TableGraph::sort(Submission& step) {
    cut_series();
    const std::vector<Round::Chunk>& chunks = round_->chunks;
    const auto sort_all = [&](const OrderedRows* rows, const Arrivals& of) {
        spread(
            step, JobKind::order, of.disordered ? chunks.size() : 0,
            [&](std::size_t c) { return chunks[c].weight; },
            [rows, &chunks](std::size_t c) { sort_by_time(*rows, chunks[c].series); });
    };
    sort_all(&round_->rows, round_->input);
    sort_all(round_->rows.at.get(), round_->input.at);
}

void TableGraph::end_round() {
    placer_.end();
    delivered_ += round_->outputs;
    pending_ = round_->pending;
    has_more_ = round_->cut || round_->input.last != round_->horizon.ended ||
                round_->horizon.slice_end.value_or(max_time) != max_time;
    round_.reset();
}

std::int64_t TableGraph::earliest_to_come(std::int64_t watermark) const {
    const Window& window = plan_->query.window;
    if (plan_->rolls()) {
        return pending_.first >= next_number_ ? watermark : min_time;
    }
    if (!window.span || watermark == min_time) {
        return window.gap ? std::min(pending_.first, watermark) : min_time;
    }
    const Grid grid(window, plan_->query.clock());
    return grid.label_of(grid.at(std::min(pending_.first, grid.first_ending_after(watermark)))).lo;
}

Holdings TableGraph::holdings() const {
    Holdings held{.results = placer_.waiting()};
    held.filter_bytes = dormant_ ? static_cast<std::int64_t>(dormant_->bytes()) : 0;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
        held.nodes += nodes_[i];
        held.node_bytes = std::max<std::int64_t>(held.node_bytes, aggregators_[i].node_bytes());
    }
    for (const Shard& shard : shards_) {
        held.keys += shard.series_count();
        held.key_bytes += static_cast<std::int64_t>(shard.bytes());
        held.watched += shard.watched();
        held.rows += shard.held_rows() + shard.waiting().size();
        held.carried += shard.carried() + shard.waiting().size();
    }
    return held;
}

void TableGraph::skip(const Totals& totals) {
    shards_.front().skip(totals.rows);
    aggregators_.back().adopt(totals);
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
