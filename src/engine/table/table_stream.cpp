#include "src/engine/table/table_stream.hpp"

#include <algorithm>

#include "src/engine/partitioning.hpp"

namespace windrow::engine {
namespace {

// A shorter hole would save less memory than its carry takes.
constexpr std::int64_t least_hole_rows = 4 * ops::run_length;

// The memory that things take, with their copies on the way from one round to the next.
struct Costs {
    std::int64_t held_row;
    std::int64_t result;
    std::int64_t new_row;
    static constexpr std::int64_t series = 2 * sizeof(Series) + 2 * sizeof(Kept);

    Costs(const Query& query, const Columns& columns) {
        constexpr std::int64_t element = sizeof(double);
        constexpr std::int64_t ranking = 2 * element;
        const auto results =
            static_cast<std::int64_t>(measures_of(query, columns).size() * query.aggregates.size());
        const bool rolling = query.window.shape == Shape::rolling;
        held_row = 2 * element *
                       (std::ssize(columns) + (query.timing ? 2
                                               : rolling    ? 1
                                                            : 0)) +
                   (query.needs_rows() ? ranking : 0);
        result = 3 * (element + 1) * (results + (rolling ? 1 : 5));
        new_row = 2 * held_row + result + 4 * std::int64_t{sizeof(Span)};
    }
};

bool lists_row_buckets(const Window& window) {
    return window.shape == Shape::bucket && !window.over_time();
}

// Jobs cannot be kept inside a caller's scheduling context.
runtime::Fork fork_for(const Placement& placement) { return runtime::Fork(!placement.context); }

// A hole stops short of the last row, whose time may yet be asked for.
Span hole_in(Span rows) {
    const Span runs = ops::nodes_inside({rows.lo, rows.hi - 1}, 1);
    const Span hole{runs.lo * ops::run_length, runs.hi * ops::run_length};
    return rows.empty() || hole.size() < least_hole_rows ? Span{} : hole;
}

// Totals can stand in where a lister would leave no hole. That one stays until it is passed.
Kept kept_of(const Series& series, std::int64_t from, Span hole) {
    const bool stays = !series.hole.empty() && from < series.hole.hi && !hole.holds(series.hole);
    return stays ? Kept{std::min(from, series.hole.lo), series.hole} : Kept{from, hole};
}

} // namespace

TableStream::TableStream(const Query& query, const std::vector<StreamColumn>& columns,
                         StreamOptions options, Sink sink)
    : query_(query), columns_(columns), options_(std::move(options)), sink_(std::move(sink)),
      reuse_(options_.placement.allows_cuda(), options_.memory / 8), lister_(make_lister(query)),
      graph_(query, columns, options_.flag_floats), keys_(query.keys),
      held_(query.timing.has_value(),
            query.window.shape == Shape::rolling || lists_row_buckets(query.window) ||
                graph_.names_rows(),
            fork_for(options_.placement)),
      outbox_(query.window.shape != Shape::rolling, fork_for(options_.placement)) {
    const auto tasks = static_cast<std::int64_t>(runtime::pipeline_depth());
    const std::int64_t affordable = options_.memory / 4 / Costs(query, columns).new_row;
    const std::int64_t usual = options_.placement.allows_cuda() ? 1 << 17 : 1 << 16;
    partition_rows_ =
        whole_blocks(options_.partition_rows > 0 ? options_.partition_rows
                                                 : std::min(usual, affordable / tasks));
    round_rows_ = least_round_rows_ =
        std::max(std::min(partition_rows_ * tasks, affordable), ops::block_rows);
    intake_.columns.resize(columns.size() + (query.timing ? 1 : 0));
    for (std::size_t c = 0; c < intake_.columns.size(); ++c) {
        intake_.columns[c].append({c < columns.size() ? columns[c].type : Type::i64, {}, {}}, 0);
    }
    if (const Portion& portion = options_.portion; query.keys == 0) {
        rows_ = intake_.first_number = portion.first_row;
        held_.series().push_back(
            {{rows_, rows_}, {}, 0, 0, portion.outputs.lo, portion.start_time});
        kept_.push_back({rows_, {}});
        delivered_ = query.window.over_time() ? 0 : std::max<std::int64_t>(portion.outputs.lo, 0);
    }
}

TableStream::~TableStream() {
    if (running_) {
        running_->submission->wait();
    }
}

void TableStream::push(const Batch& batch, bool /*lasting*/, bool /*last*/) {
    for (Span rows; rows.hi < batch.rows;) {
        const std::int64_t room = round_rows_ - std::ssize(intake_.series);
        rows = {rows.hi, std::min(rows.hi + room, batch.rows)};
        take_in(batch, rows);
        if (rows.size() == room) {
            run_round(false);
        }
    }
}

void TableStream::take_in(const Batch& batch, Span rows) {
    std::vector<Array> keys;
    for (std::size_t k = 0; k < query_.keys; ++k) {
        keys.push_back(batch.columns[columns_.size() + k].from(rows.lo));
    }
    intake_.series.resize(intake_.series.size() + rows.size());
    const std::span series = std::span(intake_.series).last(rows.size());
    keys_.identify(keys.data(), series);
    for (std::size_t c = 0; c < intake_.columns.size(); ++c) {
        const Array& array = batch.columns[c < columns_.size() ? c : c + query_.keys];
        intake_.columns[c].append(array.from(rows.lo), rows.size());
    }
    if (query_.timing) {
        check_times(batch.columns[columns_.size() + query_.keys].from(rows.lo), series);
    }
    rows_ += rows.size();
}

// Takes late rows out of their series.
void TableStream::check_times(const Array& times, std::span<std::uint32_t> series) {
    const Places ticks(times.as<std::int64_t>(), series.size());
    const std::uint8_t* const valid = times.validity();
    std::int64_t newest = newest_;
    for (std::int64_t row = 0; row < std::ssize(ticks); ++row) {
        const std::int64_t time = ticks[row];
        if (time == dawn || time == dusk || (valid != nullptr && valid[row] == 0)) {
            throw Failure(Cause::data, "row {} (from 0) has no time", rows_ + row);
        }
        if (time >= newest) {
            newest = time;
        } else if (WideTicks{newest} - time <= options_.lateness) {
            intake_.disordered = true;
        } else {
            options_.on_late({rows_ + row, saturated(WideTicks{newest} - time)});
            series[row] = no_series;
            ++intake_.late;
        }
    }
    newest_ = newest;
}

void TableStream::skip(const Totals& totals) {
    regroup();
    Series& series = held_.series().front();
    kept_.front() = {series.rows.lo, totals.rows};
    rows_ = intake_.first_number = series.rows.hi = totals.rows.hi;
    graph_.adopt(totals);
    options_.portion.skips = false;
}

void TableStream::flush() {
    if (!intake_.series.empty()) {
        run_round(false);
    }
    retire();
}

void TableStream::finish() {
    run_round(true);
    retire();
}

void TableStream::regroup() {
    held_.regroup(kept_, intake_, keys_.count());
    const std::int64_t taken = std::ssize(intake_.series);
    for (Pile& column : intake_.columns) {
        column.clear();
        column.expect(taken);
    }
    intake_.series.clear();
    intake_.first_number = rows_;
    intake_.late = 0;
    intake_.disordered = false;
}

void TableStream::run_round(bool ended) {
    regroup();
    Horizon horizon;
    horizon.outputs_end = options_.portion.outputs.hi;
    horizon.watermark =
        ended || !query_.timing ? dusk : saturated(WideTicks{newest_} - options_.lateness);
    // The buckets that have filled come out before those that never will.
    horizon.ended = ended && !lists_row_buckets(query_.window);
    horizon.quota =
        std::max<std::int64_t>(least_round_rows_ / 2 / std::max<std::int64_t>(keys_.count(), 1), 2);
    for (bool more = true; more;) {
        Listing listing = list(horizon);
        more = listing.cut || horizon.ended != ended;
        horizon.ended = listing.cut ? horizon.ended : ended;
        retire();
        Step& step = running_.emplace(
            Step{{Submission::make(options_.placement), {}, {}, {}}, std::move(listing)});
        std::int64_t nodes = 0;
        step.submission->fill_and_seal([&] {
            graph_.evaluate(held_, step.listing, partition_rows_, step);
            nodes = more || ended ? 0 : graph_.fold(held_, kept_, partition_rows_, step);
        });
        if (more || !ended) {
            plan_next_round(nodes);
        }
    }
}

Listing TableStream::list(const Horizon& horizon) {
    // A series has one hole at most, so none is made while totals are to come.
    const bool makes_holes = !query_.needs_rows() && !options_.portion.skips;
    Listing listing;
    if (query_.window.shape == Shape::rolling) {
        listing.with_current =
            std::count(query_.aggregates.begin(), query_.aggregates.end(), "rank") > 0;
        listing.await({rows_, 0});
        listing.ranges.reserve(round_rows_ / query_.window.step);
        listing.rank.reserve(round_rows_ / query_.window.step);
    }
    lister_->begin(horizon);
    const auto* const times = held_.times().as<std::int64_t>();
    const auto* const numbers = held_.numbers().as<std::int64_t>();
    kept_.resize(held_.series().size());
    for (std::int64_t s = 0; s < std::ssize(kept_); ++s) {
        const std::int64_t before = listing.ranges.size();
        const Need need =
            lister_->list({held_.series()[s], s, times, numbers, horizon.watermark}, listing);
        kept_[s] =
            kept_of(held_.series()[s], need.from, makes_holes ? hole_in(need.whole) : Span{});
        if (listing.ranges.size() > before) {
            listing.groups.push_back({s, listing.ranges.size()});
        }
    }
    if (query_.window.shape == Shape::rolling) {
        for_each_piece(fork_for(options_.placement), 1, listing.ranges.size(),
                       [&](std::size_t /*column*/, Span piece) { fill(horizon, listing, piece); });
    }
    return listing;
}

void TableStream::fill(const Horizon& horizon, const Listing& listing, Span outputs) {
    const std::unique_ptr<Lister> lister = make_lister(query_);
    lister->begin(horizon);
    const auto* const times = held_.times().as<std::int64_t>();
    const auto* const numbers = held_.numbers().as<std::int64_t>();
    for (auto group = listing.group_of(outputs.lo); !outputs.empty(); ++group) {
        Series& series = held_.series()[group->series];
        const Span own{outputs.lo, std::min(outputs.hi, group->end)};
        lister->fill({series, group->series, times, numbers, horizon.watermark},
                     series.next - (group->end - own.lo), own, listing);
        outputs.lo = own.hi;
    }
}

void TableStream::plan_next_round(std::int64_t nodes) {
    std::int64_t held = 0;
    for (std::size_t s = 0; s < kept_.size(); ++s) {
        held += held_.series()[s].rows.hi - kept_[s].from - kept_[s].hole.size();
    }
    const Costs costs(query_, columns_);
    const std::int64_t for_rows = held * costs.held_row + options_.held_elsewhere();
    const std::int64_t for_results = outbox_.waiting() * costs.result;
    const auto for_keys = static_cast<std::int64_t>(keys_.count() * Costs::series + keys_.bytes() +
                                                    2 * nodes * graph_.node_bytes());
    const std::int64_t spare = options_.memory - for_rows - for_results - for_keys;
    if (spare < 0) {
        throw out_of_memory(
            options_.memory,
            for_keys > std::max(for_rows, for_results) ? fmt::format("{} keys", keys_.count())
            : for_results > for_rows
                ? fmt::format("{} results that wait for another key's earlier one",
                              outbox_.waiting())
                : fmt::format("{} rows {}", held,
                              options_.lateness > 0
                                  ? "that wait for rows out of time order, or lie in windows"
                                  : "that lie in windows"));
    }
    const std::int64_t old = held + outbox_.waiting() + keys_.count() + nodes;
    round_rows_ = std::max(least_round_rows_, std::min(old, spare / costs.new_row));
}

void TableStream::check_overflow(const Step& step) const {
    for (const SegmentStep::Watched& task : step.watched) {
        if (const std::uint64_t overflow = task.found().overflow; overflow != ops::no_overflow) {
            const auto output = task.first_output + static_cast<std::int64_t>(overflow);
            const auto group = step.listing.group_of(output);
            throw overflow_failure(
                task.name, step.listing.ranges[output],
                !query_.on_table() ? ""
                : query_.keys > 0  ? fmt::format(" of the key '{}'", keys_.describe(group->series))
                                   : " in time order");
        }
    }
}

// Waits for the running tasks, and delivers what is then in order.
void TableStream::retire() {
    if (!running_) {
        return;
    }
    Step step = std::move(*running_);
    running_.reset();
    step.finish();
    check_overflow(step);

    Listing& listing = step.listing;
    const Shape shape = query_.window.shape;
    Batch batch{listing.ranges.size(), {{Type::i64, listing.rank.bytes(), nullptr}}};
    if (shape != Shape::rolling) {
        std::vector<std::int64_t> series;
        for (const Listing::Group& group : listing.groups) {
            series.resize(group.end, group.series);
        }
        for (const runtime::Bytes& column : {listing.tie.bytes(), bytes_of(std::move(series)),
                                             listing.start.bytes(), listing.end.bytes()}) {
            batch.columns.push_back({Type::i64, column, nullptr});
        }
    }
    const Order pending = std::exchange(listing, {}).pending;
    const auto labels = std::ssize(batch.columns);
    batch.columns.insert(batch.columns.end(), step.results.begin(), step.results.end());
    step.results.clear();
    batch = outbox_.exchange(std::move(batch), pending);

    Results results;
    results.outputs = {delivered_, delivered_ + batch.rows};
    results.arrays.assign(batch.columns.begin() + labels, batch.columns.end());
    if (shape == Shape::rolling) {
        results.labels = {batch.columns[0]};
        results.rows_passed = pending.first;
    } else {
        results.labels = keys_.values_of(Places(batch.columns[2].as<std::int64_t>(), batch.rows));
    }
    if (shape == Shape::bucket) {
        results.labels.insert(results.labels.end(), {batch.columns[3], batch.columns[4]});
    }
    delivered_ += batch.rows;
    sink_(std::move(results));
}

} // namespace windrow::engine
