#include "src/exec/table_stream.hpp"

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
      graph_(plan, options_), then_(plan_, options_), intake_(intake_for(plan_, false)) {
    rows_ = options_.portion.first_row;
    if (plan_.at_rows) {
        at_.emplace(intake_for(*plan_.at_rows, true));
    }
    running_horizon_.watermark = watermark(); // in case it spills before its first round
    retire();
}

Intake TableStream::intake_for(const Plan& plan, bool at) {
    return {plan, options_, at, [this] { return round_rows_ - coming_rows_; },
            std::bind_front(&TableStream::count, this)};
}

void TableStream::count(std::int64_t rows) {
    coming_rows_ += rows;
    if (coming_rows_ >= round_rows_) {
        retire(ample_); // which may ask for more
    }
    if (coming_rows_ >= round_rows_ ||
        intake_.partitions() + (at_ ? at_->partitions() : 0) >=
            most_partitions_in_round + coming_rows_ / ops::block_rows) {
        start_round(false);
    }
    deliver_retired();
}

void TableStream::push(const Batch& batch, bool lasting, bool /*last*/) {
    then_.keep(std::exchange(rows_, rows_ + batch.rows), batch, lasting);
    intake_.push(batch, lasting, partition_rows());
}

void TableStream::skip(const Totals& totals) {
    flush();
    graph_.skip(totals);
    intake_.skip_to(rows_ = totals.rows.hi);
}

void TableStream::flush() {
    if (coming_rows_ > 0 || watermark() > running_horizon_.watermark) {
        start_round(false);
    }
    retire();
}

void TableStream::advance_to(std::int64_t watermark) {
    intake_.advance_to(watermark);
    flush();
}

std::int64_t TableStream::earliest_to_come() const {
    return spilled_ || !intake_.undecided().empty()
               ? min_time
               : graph_.earliest_to_come(at_ ? at_watermark() : watermark());
}

void TableStream::list_held(const TextCodes::Visit& visit) const {
    graph_.list_held(visit);
    for (const Batch& held : intake_.undecided()) {
        std::ranges::for_each(held.columns, [&](const Array& column) { visit(column, held.rows); });
    }
}

void TableStream::finish() {
    intake_.end();
    start_round(true);
    retire();
    if (spilled_) {
        spilled_->finish(std::bind_front(&TableStream::deliver, this));
    }
}

void TableStream::start_round(bool last) {
    if (retired_.empty()) {
        retire();
    }
    coming_rows_ = 0;
    RoundInput input{intake_.take(), last, round_rows_, at_ ? at_->take() : Arrivals{}};
    if (spilled_) {
        return spilled_->add(input);
    }
    running_horizon_ = {{{}, input.watermark}, last, input.most_series};
    running_ = std::make_unique<RoundUnderWay>(graph_, std::move(input));
}

// Waits for the running round, delivers its results, and sizes the next. If it `defers` the last
// of those, the next round can run while the sink has them.
void TableStream::retire(bool defers) {
    while (running_) {
        retired_ = std::exchange(running_, nullptr)->wait();
        if (graph_.has_more()) {
            deliver_retired();
            running_ = std::make_unique<RoundUnderWay>(graph_, running_horizon_);
        }
    }
    if (!defers) {
        deliver_retired();
    }
    if (!running_horizon_.last) {
        size_round();
    }
}

void TableStream::deliver_retired() {
    for (auto& [piece, results] : std::exchange(retired_, {})) {
        deliver(std::move(results));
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
    if (!budget_.fits(held) && (plan_.query.keys > 0 || options_.lateness > 0 || at_)) {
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
    ample_ = budget_.is_ample(held, round_rows_);
}

// Tables that grow leave memory behind, in pieces too small for them to use again.
void TableStream::tidy(std::int64_t bytes) {
    if (bytes > tidied_bytes_ + std::min(options_.memory / 8, most_untidy_bytes)) {
        tidied_bytes_ = bytes;
        runtime::return_idle_memory();
    }
}

void TableStream::spill() {
    deliver_retired();
    options_.on_spill();
    then_.spill();
    spilled_.emplace(plan_, graph_, options_, running_horizon_.watermark);
    round_rows_ = budget_.least_round_rows(partition_rows());
    runtime::return_idle_memory();
}

} // namespace windrow::engine
