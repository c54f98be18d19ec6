#include "src/exec/intake.hpp"

#include <numeric>

#include "src/exec/stages/order.hpp"

namespace windrow::engine {

Intake::Intake(const Plan& plan, const StreamOptions& options, bool at,
               std::function<std::int64_t()> room, std::function<void(std::int64_t)> added)
    : plan_(plan), options_(options), at_(at), numbered_(options.numbered && !plan.rolls()),
      lateness_(at ? options.at_lateness : options.lateness), room_(std::move(room)),
      added_(std::move(added)), rows_(options.portion.first_row), taken_(rows_) {
    if (options.drops_strays && plan.query.timing && !at) {
        strays_.emplace(lateness_, 60 * plan.query.timing->ticks_per_second, rows_);
    }
}

void Intake::push(const Batch& batch, bool lasting, std::int64_t partition_rows) {
    partition_rows_ = partition_rows;
    rows_ += batch.rows;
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

void Intake::feed_decided() {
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

void Intake::feed(const Batch& batch, bool lasting) {
    const std::size_t columns =
        plan_.time_column() + (plan_.query.timing ? 1 : 0) + (numbered_ ? 1 : 0);
    for (std::int64_t done = 0; done < batch.rows;) {
        Batch piece{std::min({batch.rows - done, partition_rows_, room_()}), {}};
        for (const Array& column : std::span(batch.columns).first(columns)) {
            piece.columns.push_back(column.from(done));
        }
        take_in(piece, lasting);
        done += piece.rows;
        added_(piece.rows);
    }
}

// Rows that cannot be kept as they are, or are too few for a partition, are copied together.
void Intake::take_in(const Batch& batch, bool lasting) {
    const bool text =
        std::ranges::any_of(batch.columns, [](const Array& of) { return of.strings != nullptr; });
    const bool copies = !lasting || (batch.rows < ops::block_rows && !text && !numbered_);
    if (!copies ||
        (!copies_.empty() && coming_.partitions.back().batch.rows + batch.rows > partition_rows_)) {
        close_copies();
    }
    if (copies_.empty()) {
        coming_.partitions.push_back({taken_, {0, copies ? std::vector<Array>() : batch.columns}});
        copies_.resize(copies ? batch.columns.size() : 0);
    }
    Partition& partition = coming_.partitions.back();
    if (numbered_) {
        partition.numbers = batch.columns.back();
        partition.batch.columns.pop_back();
    }
    if (plan_.query.timing) {
        check_times(batch.columns[plan_.time_column()], batch.rows, partition);
    }
    for (std::size_t c = 0; c < copies_.size(); ++c) {
        copies_[c].append(batch.columns[c], batch.rows);
    }
    partition.batch.rows += batch.rows;
    taken_ += batch.rows;
}

void Intake::close_copies() {
    for (const ArrayBuilder& column : std::exchange(copies_, {})) {
        coming_.partitions.back().batch.columns.push_back(column.array());
    }
}

// For rows that are about to join `partition`.
void Intake::check_times(const Array& times, std::int64_t rows, Partition& partition) {
    const auto next_stray = [&] {
        return strays_ && !strays_->found.empty() ? strays_->found.front() - taken_ : rows;
    };
    if (const TimeRange range = time_range(times, rows, taken_, at_);
        range.sorted && range.least >= newest_ && next_stray() >= rows) {
        newest_ = range.most;
        return;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t time = times.as<std::int64_t>()[row];
        if (strays_ && row == next_stray()) {
            strays_->found.pop_front();
            options_.on_late({taken_ + row, 0, true, at_});
            partition.late.push_back(partition.batch.rows + row);
        } else if (time >= newest_) {
            newest_ = time;
        } else if (WideTicks{newest_} - time <= lateness_) {
            coming_.disordered = true;
        } else {
            options_.on_late({taken_ + row, saturated(WideTicks{newest_} - time), false, at_});
            partition.late.push_back(partition.batch.rows + row);
        }
    }
}

void Intake::advance_to(std::int64_t watermark) {
    const std::int64_t newest = std::min(saturated(WideTicks{watermark} + lateness_), max_time - 1);
    if (strays_) {
        strays_->pause(newest);
        feed_decided();
    }
    newest_ = watermark > min_time ? std::max(newest_, newest) : newest_;
}

void Intake::end() {
    if (strays_) {
        strays_->pause(max_time);
        feed_decided();
    }
    ended_ = true;
}

std::int64_t Intake::watermark() const {
    return plan_.query.timing && !ended_ ? saturated(WideTicks{newest_} - lateness_) : max_time;
}

Arrivals Intake::take() {
    close_copies();
    coming_.watermark = watermark();
    return std::exchange(coming_, {});
}

} // namespace windrow::engine
