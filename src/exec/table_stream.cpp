#include "src/exec/table_stream.hpp"

#include <numeric>

#include "src/exec/stages/order.hpp"

namespace windrow::engine {
namespace {

// Each costs a round some time, and may keep much more memory alive than its rows need.
constexpr std::size_t most_partitions_in_round = 1024;

// How much may be added to what is held before idle memory is returned.
constexpr std::int64_t most_untidy_bytes = 96 << 20;

// A whole series holds little between rounds. So with many keys the rounds stay small, or they
// would need several times the memory of the keys.
constexpr std::int64_t many_keys = 1 << 21;
constexpr std::int64_t small_round_rows = 1 << 17;
constexpr std::int64_t held_per_new_row = 128;

} // namespace

TableStream::TableStream(const SharedPlan& plan, StreamOptions options, Sink sink)
    : plan_(*plan), options_(std::move(options)), sink_(std::move(sink)),
      budget_(plan_, options_.memory), pinning_(options_.placement.allows_cuda(), 0),
      graph_(plan, options_), then_(plan_, options_) {
    rows_ = taken_ = options_.portion.first_row;
    if (options_.drops_strays && plan_.query.timing) {
        strays_.emplace(options_.lateness, 60 * plan_.query.timing->ticks_per_second, rows_);
    }
    running_horizon_.watermark = watermark(); // in case it spills before its first round
    retire();
}

void TableStream::push(const Batch& batch, bool lasting, bool /*last*/) {
    then_.keep(std::exchange(rows_, rows_ + batch.rows), batch, lasting);
    if (!strays_ || batch.rows == 0) {
        return feed(batch, lasting);
    }
    const Array& times = batch.columns[plan_.time_column()];
    time_range(times, batch.rows, rows_ - batch.rows); // which refuses a missing one
    strays_->see({times.as<std::int64_t>(), times.as<std::int64_t>() + batch.rows});
    feed_decided();
    const std::int64_t decided =
        std::max<std::int64_t>(batch.rows - (rows_ - strays_->decided()), 0);
    feed(rows_in(batch, {0, decided}), lasting);
    if (decided < batch.rows) {
        std::vector<std::int64_t> rest(batch.rows - decided);
        std::iota(rest.begin(), rest.end(), decided);
        undecided_.push_back(gathered(batch, rest));
    }
}

void TableStream::feed_decided() {
    while (strays_ && !undecided_.empty() && taken_ < strays_->decided()) {
        const Batch held = undecided_.front();
        const std::int64_t rows = std::min(held.rows, strays_->decided() - taken_);
        undecided_.pop_front();
        if (rows < held.rows) {
            undecided_.push_front(rows_in(held, {rows, held.rows}));
        }
        feed(rows_in(held, {0, rows}), true);
    }
}

void TableStream::feed(const Batch& batch, bool lasting) {
    const std::size_t columns = plan_.time_column() + (plan_.query.timing ? 1 : 0);
    for (std::int64_t done = 0; done < batch.rows;) {
        Batch piece{std::min({batch.rows - done, partition_rows(), round_rows_ - coming_rows_}),
                    {}};
        for (const Array& column : std::span(batch.columns).first(columns)) {
            piece.columns.push_back(column.from(done));
        }
        take_in(piece, lasting);
        done += piece.rows;
        if (coming_rows_ >= round_rows_) {
            retire(); // which may ask for more
        }
        if (coming_rows_ >= round_rows_ ||
            coming_.partitions.size() >=
                most_partitions_in_round + coming_rows_ / ops::block_rows) {
            start_round(false);
        }
    }
}

// Rows that cannot be kept as they are, or are too few for a partition, are copied together.
void TableStream::take_in(const Batch& batch, bool lasting) {
    const bool text =
        std::ranges::any_of(batch.columns, [](const Array& of) { return of.strings != nullptr; });
    const bool copies = !lasting || (batch.rows < ops::block_rows && !text);
    if (!copies || (!copies_.empty() &&
                    coming_.partitions.back().batch.rows + batch.rows > partition_rows())) {
        close_copies();
    }
    if (copies_.empty()) {
        coming_.partitions.push_back({taken_, {0, copies ? std::vector<Array>() : batch.columns}});
        copies_.resize(copies ? batch.columns.size() : 0);
    }
    Partition& partition = coming_.partitions.back();
    if (plan_.query.timing) {
        check_times(batch.columns.back(), batch.rows, partition);
    }
    for (std::size_t c = 0; c < copies_.size(); ++c) {
        copies_[c].append(batch.columns[c], batch.rows);
    }
    partition.batch.rows += batch.rows;
    coming_rows_ += batch.rows;
    taken_ += batch.rows;
}

void TableStream::close_copies() {
    for (const ArrayBuilder& column : std::exchange(copies_, {})) {
        coming_.partitions.back().batch.columns.push_back(column.array());
    }
}

// For rows that are about to join `partition`.
void TableStream::check_times(const Array& times, std::int64_t rows, Partition& partition) {
    const auto next_stray = [&] {
        return strays_ && !strays_->found.empty() ? strays_->found.front() - taken_ : rows;
    };
    if (const TimeRange range = time_range(times, rows, taken_);
        range.sorted && range.least >= newest_ && next_stray() >= rows) {
        newest_ = range.most;
        return;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t time = times.as<std::int64_t>()[row];
        if (strays_ && row == next_stray()) {
            strays_->found.pop_front();
            options_.on_late({taken_ + row, 0, true});
            partition.late.push_back(partition.batch.rows + row);
        } else if (time >= newest_) {
            newest_ = time;
        } else if (WideTicks{newest_} - time <= options_.lateness) {
            coming_.disordered = true;
        } else {
            options_.on_late({taken_ + row, saturated(WideTicks{newest_} - time)});
            partition.late.push_back(partition.batch.rows + row);
        }
    }
}

void TableStream::skip(const Totals& totals) {
    flush();
    graph_.skip(totals);
    rows_ = taken_ = totals.rows.hi;
}

void TableStream::flush() {
    if (coming_rows_ > 0 || watermark() > running_horizon_.watermark) {
        start_round(false);
    }
    retire();
}

void TableStream::advance_to(std::int64_t watermark) {
    const std::int64_t newest =
        std::min(saturated(WideTicks{watermark} + options_.lateness), max_time - 1);
    if (strays_) {
        strays_->pause(newest);
        feed_decided();
    }
    newest_ = watermark > min_time ? std::max(newest_, newest) : newest_;
    flush();
}

std::int64_t TableStream::earliest_to_come() const {
    return spilled_ || !undecided_.empty() ? min_time : graph_.earliest_to_come(watermark());
}

void TableStream::list_held(const TextCodes::Visit& visit) const {
    graph_.list_held(visit);
    for (const Batch& held : undecided_) {
        std::ranges::for_each(held.columns, [&](const Array& column) { visit(column, held.rows); });
    }
}

void TableStream::finish() {
    if (strays_) {
        strays_->pause(max_time);
        feed_decided();
    }
    start_round(true);
    retire();
    if (spilled_) {
        spilled_->finish(std::bind_front(&TableStream::deliver, this));
    }
}

std::int64_t TableStream::watermark() const {
    return plan_.query.timing ? saturated(WideTicks{newest_} - options_.lateness) : max_time;
}

void TableStream::start_round(bool last) {
    retire();
    close_copies();
    coming_rows_ = 0;
    RoundInput input = std::exchange(coming_, {});
    if (spilled_) {
        std::ranges::for_each(input.partitions, [this](const Partition& of) { spilled_->add(of); });
        return;
    }
    input.watermark = watermark();
    input.last = last;
    input.most_series = round_rows_;
    running_horizon_ = {{}, input.watermark, false, last, input.most_series};
    running_ = std::make_unique<RoundUnderWay>(graph_, std::move(input));
}

// Waits for the running round, delivers its results, and sizes the next.
void TableStream::retire() {
    while (running_) {
        for (auto& [piece, results] : std::exchange(running_, nullptr)->wait()) {
            deliver(std::move(results));
        }
        if (graph_.has_more()) {
            running_ = std::make_unique<RoundUnderWay>(graph_, running_horizon_);
        }
    }
    if (!running_horizon_.last) {
        size_round();
    }
}

void TableStream::deliver(Results results) {
    then_.extend(results);
    then_.release(results.rows_passed);
    sink_(std::move(results));
}

void TableStream::size_round() {
    const std::int64_t elsewhere = options_.held_elsewhere() + then_.bytes();
    if (spilled_) {
        if (elsewhere > options_.memory) {
            throw out_of_memory(options_.memory,
                                "the texts and input columns that wait for their results");
        }
        return;
    }
    graph_.shed_idle_keys(budget_, options_.open_ended);
    Holdings held = graph_.holdings();
    held.elsewhere = elsewhere;
    options_.on_waiting(held.results);
    // The rows of one series in order are held only for its windows.
    if (!budget_.fits(held) && (plan_.query.keys > 0 || options_.lateness > 0)) {
        return spill();
    }
    budget_.check(held, false);
    const bool whole = plan_.query.window.shape == Shape::whole;
    const std::int64_t carried = whole ? held.carried + held.watched : held.rows + held.keys;
    round_rows_ =
        budget_.round_rows(held, graph_.usual_round_rows(), carried + held.results + held.nodes);
    const bool frugal = whole && held.keys > many_keys;
    tidy(frugal ? budget_.at_rest(held) : held.key_bytes);
    if (frugal) {
        const std::int64_t rows = (held.keys + held.rows) / held_per_new_row + held.watched;
        round_rows_ = std::min(round_rows_, std::max(rows, small_round_rows));
    }
}

// Tables that grow leave memory behind, in pieces too small for them to use again.
void TableStream::tidy(std::int64_t bytes) {
    if (bytes > tidied_bytes_ + std::min(options_.memory / 8, most_untidy_bytes)) {
        tidied_bytes_ = bytes;
        runtime::return_idle_memory();
    }
}

void TableStream::spill() {
    options_.on_spill();
    then_.spill();
    spilled_.emplace(plan_, graph_, options_, running_horizon_.watermark);
    round_rows_ = budget_.least_round_rows(partition_rows());
    runtime::return_idle_memory();
}

} // namespace windrow::engine
