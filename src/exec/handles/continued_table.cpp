#include "src/exec/handles/continued_table.hpp"

namespace windrow::engine {

ContinuedTable::ContinuedTable(const SharedPlan& plan, StreamOptions options, bool drop_late,
                               std::string rows)
    : plan_(*plan), options_(std::move(options)), drop_late_(drop_late),
      rows_name_(std::move(rows)), budget_(plan_, options_.memory), graph_(plan, options_),
      then_(plan_, options_), lateness_(options_.lateness),
      watermark_(plan_.query.timing ? min_time : max_time) {}

void ContinuedTable::submit(const std::vector<Batch>& batches, bool last, Stream::Sink sink,
                            std::int64_t* delivered, Submission& submission) {
    ended_ = last;
    sink_ = std::move(sink);
    delivered_ = delivered;
    submission.nest([&](Submission& step) { copy_partitions(batches, step); },
                    [this, &submission](bool succeeded) {
                        if (succeeded) {
                            run_round(first_round(), submission);
                        }
                    });
}

// The graph may hold on to rows, and the program may overwrite its own.
void ContinuedTable::copy_partitions(const std::vector<Batch>& batches, Submission& step) {
    partitions_ = partitions_of(batches, graph_.partition_rows(), rows_);
    rows_ += count_rows(batches);
    times_.assign(partitions_.size(), {});
    for (std::size_t p = 0; p < partitions_.size(); ++p) {
        const auto copy = [this, p] {
            Batch& batch = partitions_[p].batch;
            for (Array& column : batch.columns) {
                const Array own = Array::allocate(column.type, batch.rows, column.valid != nullptr);
                copy_rows(std::exchange(column, own), batch.rows, own);
            }
            if (plan_.query.timing) {
                times_[p] = check_times(partitions_[p]);
            }
        };
        step.run(runtime::JobKind::order, partitions_[p].batch.rows, copy, p);
    }
}

TimeRange ContinuedTable::check_times(Partition& partition) const {
    const Array& times = partition.batch.columns.back();
    const TimeRange range = time_range(times, partition.batch.rows, partition.first_number);
    for (std::int64_t row = 0; range.least < watermark_ && row < partition.batch.rows; ++row) {
        const std::int64_t time = times.as<std::int64_t>()[row];
        if (time < watermark_ && !drop_late_) {
            throw Failure(Cause::data,
                          "{} {} (from 0) is late: its time is {} ticks before that of a row "
                          "of an earlier job, which is more than the query's lateness",
                          rows_name_, partition.first_number + row,
                          saturated(WideTicks{newest_} - time));
        }
        partition.late.insert(partition.late.end(), time < watermark_ ? 1 : 0, row);
    }
    return range;
}

RoundInput ContinuedTable::first_round() {
    RoundInput input{{std::exchange(partitions_, {})}};
    for (std::size_t p = 0; p < input.partitions.size(); ++p) {
        then_.keep(input.partitions[p].first_number, input.partitions[p].batch, true);
        const bool steps_back = !times_[p].sorted || times_[p].least < newest_;
        input.disordered |= steps_back;
        newest_ = std::max(newest_, times_[p].most);
        disorder_ =
            std::max(disorder_, steps_back ? saturated(WideTicks{newest_} - times_[p].least) : 0);
    }
    watermark_ = std::max(watermark_, saturated(WideTicks{newest_} - lateness_));
    return input;
}

void ContinuedTable::run_round(RoundInput input, Submission& submission) {
    input.watermark = watermark_;
    input.last = ended_;
    const auto deliver = [this](std::size_t /*piece*/, Results results) {
        then_.extend(results);
        const std::int64_t passed = results.rows_passed;
        sink_(std::move(results));
        const std::lock_guard lock(mutex_);
        passed_ = std::max(passed_, passed);
    };
    submission.nest([&](Submission& round) { graph_.submit(std::move(input), deliver, round); },
                    [this, &submission](bool succeeded) {
                        *delivered_ = graph_.delivered();
                        if (succeeded) {
                            then_.release(passed_);
                            graph_.has_more() ? run_round({}, submission)
                            : ended_          ? void()
                                              : graph_.shed_idle_keys(budget_, true);
                        }
                    });
}

void ContinuedTable::check_memory(std::int64_t waiting) const {
    Holdings held = graph_.holdings();
    held.elsewhere = then_.bytes();
    held.results += waiting;
    budget_.check(held, lateness_ > 0);
}

} // namespace windrow::engine
