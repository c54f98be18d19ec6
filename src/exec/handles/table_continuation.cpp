#include "src/exec/handles/table_continuation.hpp"

#include <map>

#include "src/exec/handles/continued_table.hpp"
#include "src/exec/resident/host_column.hpp"
#include "src/exec/sections/section_chain.hpp"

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
    Table(const SharedPlan& plan, StreamOptions options, bool drop_late) : rolls_(plan->rolls()) {
        if (plan->sections.empty()) {
            tables_.emplace_back(plan, options, drop_late, "row");
            return;
        }
        options.memory /= std::ssize(plan->sections) - 1;
        for (const Section& section : std::span(plan->sections).first(plan->sections.size() - 1)) {
            tables_.emplace_back(section.table, options, drop_late,
                                 plan->query.where ? "kept row" : "row");
        }
        chain_.emplace(plan, options.flag_floats, std::bind_front(&Table::run_table, this));
    }

    runtime::Handle turn() const { return runtime::borrowed(turn_.get()); }

    // The program's next task gets the whole results, whatever has become of the rows.
    void take(const std::vector<HostColumn>& inputs, const std::vector<HostColumn>& results,
              bool last, std::int64_t& result_rows, Submission& submission) {
        submission.nest([&](Submission& own) { start(batches_of(inputs), last, own); },
                        [this, results, last, &result_rows, &submission](bool succeeded) {
                            failure_ = submission.failure();
                            hand_out(results, succeeded ? delivered_ - handed_out_ : 0, last,
                                     result_rows, submission);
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
        const auto wait = [this](Results results) {
            if (!results.outputs.empty()) {
                const std::lock_guard lock(mutex_);
                waiting_.emplace(results.outputs.lo, std::move(results));
            }
        };
        const auto fill = [&](Submission& own) {
            chain_ ? chain_->submit({batches}, wait, &delivered_, own)
                   : run_table(0, {batches}, wait, &delivered_, own);
        };
        submission.nest(fill, [this](bool succeeded) {
            for (const ContinuedTable& table : tables_) {
                succeeded && !ended_ ? table.check_memory(left_over_) : void();
            }
        });
    }

    void run_table(std::size_t section, const Tables& rows, Stream::Sink sink,
                   std::int64_t* delivered, Submission& submission) {
        if (section > 0 && rolls_) {
            tables_[section].follow(tables_[section - 1]);
        }
        tables_[section].submit(rows.input, ended_, std::move(sink), delivered, submission);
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

    bool rolls_;
    std::deque<ContinuedTable> tables_;
    std::optional<SectionChain> chain_; // if the plan has sections
    runtime::Handle turn_ = runtime::temporary_vector(1, 1);
    std::optional<Failure> failure_;
    bool ended_ = false;

    std::mutex mutex_;
    std::map<std::int64_t, Results> waiting_; // by first output
    std::int64_t delivered_ = 0;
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
        [uses, result_rows, kept = table_](bool /*succeeded*/) {
            Submission::release(uses, STARPU_MAIN_RAM);
        });
    submission->seal(std::move(when_done));
    return submission;
}

} // namespace windrow::engine
