#include "src/exec/sections/section_stream.hpp"

namespace windrow::engine {

Results results_in(const Plan& plan, const Batch& batch, std::int64_t first) {
    const auto arrays = batch.columns.end() - std::ssize(plan.results);
    return {{first, first + batch.rows},
            {arrays, batch.columns.end()},
            {batch.columns.begin(), arrays}};
}

SectionStream::SectionStream(SharedPlan plan, StreamOptions options, Sink sink)
    : plan_(std::move(plan)), options_(std::move(options)), sink_(std::move(sink)),
      deriver_(*plan_, options_.flag_floats), others_(*plan_) {
    for (std::size_t s = 0; plan_->sections[s].table; ++s) {
        StreamOptions own = options_;
        own.memory /= std::ssize(plan_->sections) - 1;
        own.held_elsewhere = [this, s] {
            return s > 0 ? 0 : options_.held_elsewhere() + deriver_.bytes() + others_.held.bytes();
        };
        own.on_spill = std::bind_front(&SectionStream::spill, this);
        own.lateness = s > 0 && plan_->query.at ? own.at_lateness : own.lateness;
        own.drops_strays &= s == 0;
        own.on_waiting = s == 0 ? own.on_waiting : StreamOptions().on_waiting;
        own.on_late = [this, s](LateRow row) {
            if (s > 0) {
                throw Failure(Cause::usage, "a window over results needs their starts in order, "
                                            "which expanding buckets of several keys are not");
            }
            row.number =
                plan_->query.where && !row.at ? kept_[row.number - first_kept_] : row.number;
            options_.on_late(row);
        };
        tables_.push_back(
            std::make_unique<TableStream>(plan_->sections[s].table, std::move(own),
                                          std::bind_front(&SectionStream::take, this, s + 1)));
    }
}

void SectionStream::spill() {
    if (!std::exchange(spilled_, true)) {
        others_.held.spill();
        orders_.spill();
        options_.on_spill();
    }
}

void SectionStream::push_at(const Batch& batch) {
    if (batch.rows == 0) {
        return;
    }
    others_.keep(at_rows_, batch);
    tables_.front()->push_at(deriver_.run(Deriver::at_section, batch, at_rows_).batch);
    at_rows_ += batch.rows;
    if (tables_.size() == 1) {
        ends_.emplace_back(at_rows_, at_rows_);
    }
}

void SectionStream::push(const Batch& batch, bool lasting, bool last) {
    if (batch.rows == 0) {
        return;
    }
    const Array numbers = options_.numbered ? batch.columns.back() : Array{};
    auto [derived, kept] = deriver_.run(0, batch, rows_, numbers);
    derived.columns.insert(derived.columns.end(), options_.numbered ? 1 : 0, numbers);
    Stream& table = *tables_.front();
    kept_.erase(kept_.begin(),
                kept_.end() - std::min<std::int64_t>(std::ssize(kept_), Strays::most_undecided));
    first_kept_ = table.rows() - std::ssize(kept_);
    std::ranges::transform(kept, std::back_inserter(kept_),
                           [this](std::int64_t row) { return rows_ + row; });
    table.push(derived, lasting, last);
    rows_ += batch.rows;
    if (plan_->rolls() && !plan_->query.at && tables_.size() == 1) {
        ends_.emplace_back(table.rows(), rows_);
    }
    // With few rows kept, the caller would hold the others for long.
    if (plan_->query.where && !plan_->query.at &&
        options_.held_elsewhere() > flushed_bytes_ + options_.memory / 8) {
        flush();
        flushed_bytes_ = options_.held_elsewhere();
    }
    forget_texts();
}

void SectionStream::forget_texts() {
    constexpr std::int64_t most_idle_bytes = 32 << 20;
    TextCodes& codes = deriver_.codes();
    if (spilled_ || plan_->has_coded_keys || codes.size() <= tolerated_texts_ ||
        deriver_.bytes() < std::min(options_.memory / 16, most_idle_bytes)) {
        return;
    }
    if (flush(); !spilled_) {
        const std::int64_t numbers =
            codes.keep_only(plan_->texts.size(), [&](const TextCodes::Visit& visit) {
                std::ranges::for_each(tables_, [&](const auto& table) { table->list_held(visit); });
            });
        tolerated_texts_ = 2 * codes.size() + numbers / 16;
    }
}

void SectionStream::take(std::size_t section, const Results& results) {
    const auto go_on = [&](Batch batch, std::int64_t first) {
        const Span given{first, first + batch.rows};
        const Deriver::Derived derived = deriver_.run(section, std::move(batch), first);
        section < tables_.size() ? tables_[section]->push(derived.batch, true, false)
                                 : deliver(derived, given);
    };
    if (section == 1 && options_.numbered && !results.order.empty()) {
        orders_.add(results.outputs.lo, {results.outputs.size(), results.order});
    }
    if (!results.outputs.empty()) {
        section == 1 ? others_.join(results, go_on) : go_on(batch_of(results), results.outputs.lo);
    }
    others_.held.release(section == 1 ? results.rows_passed : 0);
    pass_dropped_rows(results.rows_passed);
}

// `given` are the results that the last section has got.
void SectionStream::deliver(const Deriver::Derived& last, Span given) {
    const Batch& batch = last.batch;
    Results results = results_in(*plan_, batch, std::exchange(delivered_, delivered_ + batch.rows));
    if (plan_->rolls() && batch.rows > 0) {
        results.rows_passed = results.labels[0].as<std::int64_t>()[batch.rows - 1] + 1;
    } else if (options_.numbered && !plan_->rolls()) {
        const Batch order = orders_.take(given);
        results.order = (batch.rows < order.rows ? gathered(order, last.kept) : order).columns;
    }
    sink_(std::move(results));
}

// Tells the sink of the input rows that have left no result.
void SectionStream::pass_dropped_rows(std::int64_t table_rows) {
    std::int64_t passed = 0;
    for (; !ends_.empty() && ends_.front().first <= table_rows; ends_.pop_front()) {
        passed = ends_.front().second;
    }
    if (passed > 0) {
        sink_({{delivered_, delivered_}, {}, {Array::allocate(Type::i64, 0)}, passed});
    }
    table_passed_ = std::max(table_passed_, table_rows);
}

void SectionStream::skip(const Totals& /*totals*/) {
    throw std::logic_error("totals cannot stand for the rows of a plan with sections");
}

void SectionStream::flush() {
    std::ranges::for_each(tables_, &Stream::flush);
    pass_dropped_rows(table_passed_);
}

void SectionStream::advance_to(std::int64_t watermark) {
    for (const std::unique_ptr<TableStream>& table : tables_) {
        table->advance_to(watermark);
        watermark = table->earliest_to_come();
    }
    pass_dropped_rows(table_passed_);
}

void SectionStream::finish() { std::ranges::for_each(tables_, &Stream::finish); }

} // namespace windrow::engine
