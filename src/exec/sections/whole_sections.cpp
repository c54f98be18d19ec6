#include "src/exec/sections/whole_sections.hpp"

#include <map>

#include "src/exec/sections/section_stream.hpp"
#include "src/exec/whole_table.hpp"

namespace windrow::engine {
namespace {

constexpr std::int64_t derived_piece_rows = 1 << 17;

class WholeSections {
public:
    WholeSections(SharedPlan plan, const std::vector<Batch>& batches, StreamOptions options,
                  Stream::Sink sink, std::int64_t* delivered)
        : plan_(std::move(plan)), options_(std::move(options)), sink_(std::move(sink)),
          delivered_(delivered), deriver_(*plan_, options_.flag_floats) {
        std::int64_t first = 0;
        for (const Batch& batch : batches) {
            for (Span rows; rows.hi < batch.rows; first += rows.size()) {
                rows = {rows.hi, std::min(rows.hi + derived_piece_rows, batch.rows)};
                pieces_[first] = rows_in(batch, rows);
            }
        }
    }

    void start(Submission& submission) {
        const auto derive = [this](Submission& step) {
            for (auto& [first, batch] : pieces_) {
                step.run(
                    runtime::JobKind::compute, batch.rows,
                    [this, first = first, &own = batch] {
                        own = deriver_.run(0, own, first).batch;
                    },
                    first);
            }
        };
        submission.nest(derive, then_run(0, submission));
    }

private:
    std::function<void(bool)> then_run(std::size_t section, Submission& submission) {
        return [this, section, &submission](bool succeeded) {
            if (succeeded) {
                plan_->sections[section].table ? run_table(section, submission)
                                               : deliver(submission);
            }
        };
    }

    // Unless a filter or another table follows, results know their places at once.
    void run_table(std::size_t section, Submission& submission) {
        std::vector<Batch> batches;
        for (auto& [first, batch] : std::exchange(pieces_, {})) {
            batches.push_back(std::move(batch));
        }
        const Section& next = plan_->sections[section + 1];
        const bool direct = !next.table && !next.rowwise.filter;
        const auto take = [this, section, direct](const Results& results) {
            if (results.outputs.empty()) {
                return;
            }
            Batch derived = deriver_.run(section + 1, batch_of(results), results.outputs.lo).batch;
            if (direct) {
                return sink_(results_in(*plan_, derived, results.outputs.lo));
            }
            const std::lock_guard lock(mutex_);
            pieces_[results.outputs.lo] = std::move(derived);
        };
        submission.nest(
            [&](Submission& step) {
                submit_whole_table(plan_->sections[section].table, batches, options_, take,
                                   direct ? delivered_ : &held_, step);
            },
            then_run(section + 1, submission));
    }

    void deliver(Submission& submission) {
        for (const auto& [first, batch] : pieces_) {
            submission.run(
                runtime::JobKind::place, batch.rows,
                [this, results = results_in(*plan_, batch, *delivered_)] { sink_(results); });
            *delivered_ += batch.rows;
        }
    }

    SharedPlan plan_;
    StreamOptions options_;
    Stream::Sink sink_;
    std::int64_t* delivered_;
    std::int64_t held_ = 0;
    Deriver deriver_;
    std::mutex mutex_;
    std::map<std::int64_t, Batch> pieces_; // by the number of the first row
};

} // namespace

void submit_whole_sections(const SharedPlan& plan, const std::vector<Batch>& batches,
                           const StreamOptions& options, Stream::Sink sink, std::int64_t* delivered,
                           Submission& submission) {
    const auto sections =
        std::make_shared<WholeSections>(plan, batches, options, std::move(sink), &(*delivered = 0));
    submission.nest([&](Submission& own) { sections->start(own); },
                    [sections](bool /*succeeded*/) {});
}

} // namespace windrow::engine
