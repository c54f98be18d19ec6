#include "src/exec/sections/section_chain.hpp"

#include "src/exec/sections/section_stream.hpp"

namespace windrow::engine {
namespace {

constexpr std::int64_t derived_piece_rows = 1 << 17;

} // namespace

SectionChain::SectionChain(SharedPlan plan, bool flag_floats, RunTable run_table)
    : plan_(std::move(plan)), run_table_(std::move(run_table)), deriver_(*plan_, flag_floats) {}

void SectionChain::submit(const std::vector<Batch>& batches, Stream::Sink sink,
                          std::int64_t* delivered, Submission& submission) {
    sink_ = std::move(sink);
    delivered_ = delivered;
    for (const Batch& batch : batches) {
        for (Span rows; rows.hi < batch.rows; rows_ += rows.size()) {
            rows = {rows.hi, std::min(rows.hi + derived_piece_rows, batch.rows)};
            pieces_[rows_] = rows_in(batch, rows);
        }
    }
    const auto derive = [this](Submission& step) {
        for (auto& [first, batch] : pieces_) {
            step.run(
                runtime::JobKind::compute, batch.rows,
                [this, first = first, &own = batch] { own = deriver_.run(0, own, first).batch; },
                first);
        }
    };
    submission.nest(derive, then_run(0, submission));
}

std::function<void(bool)> SectionChain::then_run(std::size_t section, Submission& submission) {
    return [this, section, &submission](bool succeeded) {
        if (succeeded) {
            plan_->sections[section].table ? run_table(section, submission) : deliver(submission);
        }
    };
}

// Unless a filter or another table follows, results know their places at once.
void SectionChain::run_table(std::size_t section, Submission& submission) {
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
            run_table_(section, batches, take, direct ? delivered_ : &passed_on_, step);
        },
        then_run(section + 1, submission));
}

void SectionChain::deliver(Submission& submission) {
    for (const auto& [first, batch] : std::exchange(pieces_, {})) {
        submission.run(
            runtime::JobKind::place, batch.rows,
            [this, results = results_in(*plan_, batch, *delivered_)] { sink_(results); });
        *delivered_ += batch.rows;
    }
}

} // namespace windrow::engine
