#include "src/exec/handles/table_continuation.hpp"

#include <map>

#include "src/exec/resident/host_column.hpp"
#include "src/exec/stages/compute.hpp"
#include "src/exec/stages/order.hpp"
#include "src/exec/table_graph.hpp"

namespace windrow::engine {
namespace {

std::vector<std::vector<Slice>> slices_in(const std::vector<Chunks>& columns) {
    std::vector<std::vector<Slice>> all;
    std::ranges::transform(columns, std::back_inserter(all), &Chunks::all);
    return all;
}

// Each only once, or a column with two roles could wait for itself.
Buffers handles_in_use(const runtime::Handle& turn, const std::vector<Chunks>& inputs,
                       const std::vector<Chunks>& results) {
    Task uses;
    uses.add(turn, STARPU_W);
    for (const auto& [columns, mode] : {std::pair{&inputs, STARPU_R}, {&results, STARPU_W}}) {
        for (const Chunks& column : *columns) {
            for (const Slice& chunk : column.all()) {
                uses.add(chunk.values, mode);
                uses.add(chunk.valid, mode);
            }
        }
    }
    std::ranges::sort(uses.buffers);
    uses.buffers.erase(std::unique(uses.buffers.begin(), uses.buffers.end()), uses.buffers.end());
    return uses.buffers;
}

// The `outputs` of some results, numbered from `first` on.
Results part_from(const Results& whole, Span outputs, std::int64_t first) {
    Results part{{first, first + outputs.size()}, whole.arrays, whole.labels};
    for (std::vector<Array>* const arrays : {&part.arrays, &part.labels}) {
        for (Array& array : *arrays) {
            array = array.from(outputs.lo - whole.outputs.lo);
        }
    }
    return part;
}

} // namespace

// One submission at a time uses it: the one that has acquired `turn`.
class TableContinuation::Table {
public:
    Table(const SharedPlan& plan, StreamOptions options, bool drop_late)
        : plan_(*plan), options_(std::move(options)), drop_late_(drop_late),
          budget_(plan_, options_.memory), graph_(plan, options_), then_(plan_, options_) {}

    runtime::Handle turn() const { return runtime::borrowed(turn_.get()); }

    // The program's next task gets the whole results, whatever has become of the rows.
    void take(const std::vector<HostColumn>& inputs, const std::vector<HostColumn>& results,
              bool last, std::int64_t& result_rows, Submission& submission) {
        submission.nest([&](Submission& own) { start(batches_of(inputs), last, own); },
                        [this, results, last, &result_rows, &submission](bool succeeded) {
                            failure_ = submission.failure();
                            hand_out(results, succeeded ? graph_.delivered() - handed_out_ : 0,
                                     last, result_rows, submission);
                        });
    }

private:
    void start(const std::vector<Batch>& batches, bool last, Submission& submission) {
        if (failure_) {
            throw Failure(*failure_);
        }
        if (std::exchange(ended_, last)) {
            return;
        }
        submission.nest([&](Submission& step) { copy_partitions(batches, step); },
                        [this, &submission](bool succeeded) {
                            if (succeeded) {
                                run_round(first_round(), submission);
                            }
                        });
    }

    // The graph may hold on to rows, and the program may overwrite its own.
    void copy_partitions(const std::vector<Batch>& batches, Submission& step) {
        for (const Batch& batch : batches) {
            for (std::int64_t done = 0; done < batch.rows; done += graph_.partition_rows()) {
                const Span rows{done, std::min(done + graph_.partition_rows(), batch.rows)};
                partitions_.push_back({rows_ + done, rows_in(batch, rows)});
            }
            rows_ += batch.rows;
        }
        times_.assign(partitions_.size(), {});
        for (std::size_t p = 0; p < partitions_.size(); ++p) {
            const auto copy = [this, p] {
                Batch& batch = partitions_[p].batch;
                for (Array& column : batch.columns) {
                    const Array own =
                        Array::allocate(column.type, batch.rows, column.valid != nullptr);
                    copy_rows(std::exchange(column, own), batch.rows, own);
                }
                if (plan_.query.timing) {
                    times_[p] = check_times(partitions_[p]);
                }
            };
            step.run(runtime::JobKind::order, partitions_[p].batch.rows, copy, p);
        }
    }

    TimeRange check_times(Partition& partition) const {
        const Array& times = partition.batch.columns.back();
        const TimeRange range = time_range(times, partition.batch.rows, partition.first_number);
        const std::int64_t earliest = watermark();
        for (std::int64_t row = 0; range.least < earliest && row < partition.batch.rows; ++row) {
            const std::int64_t time = times.as<std::int64_t>()[row];
            if (time < earliest && !drop_late_) {
                throw Failure(Cause::data,
                              "row {} (from 0) is late: its time is {} ticks before that of a row "
                              "of an earlier job, which is more than the query's lateness",
                              partition.first_number + row, saturated(WideTicks{newest_} - time));
            }
            partition.late.insert(partition.late.end(), time < earliest ? 1 : 0, row);
        }
        return range;
    }

    std::int64_t watermark() const {
        return plan_.query.timing ? saturated(WideTicks{newest_} - options_.lateness) : max_time;
    }

    RoundInput first_round() {
        RoundInput input{std::exchange(partitions_, {})};
        for (std::size_t p = 0; p < input.partitions.size(); ++p) {
            then_.keep(input.partitions[p].first_number, input.partitions[p].batch, true);
            input.disordered |= !times_[p].sorted || times_[p].least < newest_;
            newest_ = std::max(newest_, times_[p].most);
        }
        return input;
    }

    void run_round(RoundInput input, Submission& submission) {
        input.watermark = watermark();
        input.last = ended_;
        const auto deliver = [this](std::size_t /*piece*/, Results results) {
            then_.extend(results);
            const std::lock_guard lock(mutex_);
            passed_ = std::max(passed_, results.rows_passed);
            if (!results.outputs.empty()) {
                waiting_.emplace(results.outputs.lo, std::move(results));
            }
        };
        submission.nest([&](Submission& round) { graph_.submit(std::move(input), deliver, round); },
                        [this, &submission](bool succeeded) {
                            if (succeeded) {
                                then_.release(passed_);
                                graph_.has_more() ? run_round({}, submission) : check_memory();
                            }
                        });
    }

    void check_memory() const {
        Holdings held = graph_.holdings();
        held.elsewhere = then_.bytes();
        held.results += left_over_;
        if (!ended_) {
            budget_.check(held, options_.lateness > 0);
        }
    }

    void hand_out(const std::vector<HostColumn>& results, std::int64_t ready, bool last,
                  std::int64_t& result_rows, Submission& submission) {
        const std::int64_t room = rows_of(results.front());
        const Span outputs{handed_out_, handed_out_ + std::min(ready, room)};
        const auto sink = std::make_shared<Stream::Sink>(sink_into(results));
        while (!waiting_.empty() && !waiting_.begin()->second.outputs.overlap(outputs).empty()) {
            const Results& piece = waiting_.begin()->second;
            const Span part = piece.outputs.overlap(outputs);
            submission.run(
                runtime::JobKind::place, part.size(),
                [sink, own = part_from(piece, part, part.lo - outputs.lo)] { (*sink)(own); });
            if (part.hi < piece.outputs.hi) {
                break;
            }
            waiting_.erase(waiting_.begin());
        }
        for (std::size_t i = 0; ready < room && i < results.size(); ++i) {
            submission.run(runtime::JobKind::place, room - ready,
                           [ready, column = results[i]] { make_missing_from(ready, column); });
        }
        handed_out_ = outputs.hi;
        left_over_ = ready - outputs.size();
        result_rows = last ? ready : outputs.size();
        if (result_rows > room) {
            throw no_room(ready, room);
        }
    }

    const Plan& plan_; // which the graph keeps
    StreamOptions options_;
    bool drop_late_;
    Budget budget_;
    TableGraph graph_;
    ThenColumns then_;
    runtime::Handle turn_ = runtime::temporary_vector(1, 1);
    std::optional<Failure> failure_;
    bool ended_ = false;

    std::int64_t rows_ = 0;
    std::int64_t newest_ = min_time;
    std::vector<Partition> partitions_; // while they are being copied
    std::vector<TimeRange> times_;      // of those

    std::mutex mutex_;
    std::map<std::int64_t, Results> waiting_; // by first output
    std::int64_t passed_ = 0;
    std::int64_t handed_out_ = 0;
    std::int64_t left_over_ = 0; // by the submission before, for want of room
};

TableContinuation::TableContinuation(SharedPlan plan, std::int64_t lateness, bool drop_late)
    : plan_(std::move(plan)), lateness_(lateness), drop_late_(drop_late) {}

std::shared_ptr<Submission>
TableContinuation::submit(const std::vector<Chunks>& inputs, const std::vector<Chunks>& results,
                          bool last, StreamOptions options,
                          const std::shared_ptr<std::int64_t>& result_rows,
                          Submission::Callback when_done) {
    if (!plan_->sections.empty()) {
        throw Failure(Cause::usage, "a series cannot continue a query that runs in sections, such "
                                    "as one with definitions or a filter; use a stream");
    }
    if (ended_ && (inputs.front().rows() > 0 || !last)) {
        throw Failure(Cause::usage, "the series has ended");
    }
    auto submission = Submission::make(options.placement.in_this_context());
    if (!table_) {
        options.lateness = lateness_;
        table_ = std::make_shared<Table>(plan_, std::move(options), drop_late_);
    }
    ended_ = last;
    const Buffers uses = handles_in_use(table_->turn(), inputs, results);
    const auto take = [table = table_.get(), from = slices_in(inputs), to = slices_in(results),
                       last, result_rows](Submission& held) {
        table->take(on_host(from), on_host(to), last, *result_rows, held);
    };
    submission->show_to_starpu();
    submission->nest(
        [&](Submission& held) {
            held.nest([&](Submission& acquiring) { acquiring.acquire(uses, STARPU_MAIN_RAM); },
                      [take, &held](bool /*acquired*/) { take(held); });
        },
        // The table's handles must be gone by the time that anyone hears of the end.
        [uses, result_rows,
         kept = std::make_shared<std::shared_ptr<Table>>(table_)](bool /*succeeded*/) {
            Submission::release(uses, STARPU_MAIN_RAM);
            kept->reset();
        });
    submission->seal(std::move(when_done));
    return submission;
}

} // namespace windrow::engine
