#include "src/exec/sections/section_chain.hpp"

#include "src/exec/sections/section_stream.hpp"

namespace windrow::engine {
namespace {

constexpr std::int64_t derived_piece_rows = 1 << 17;

using Pieces = std::map<std::int64_t, Batch>;

// Returns the number of the next row.
std::int64_t cut_up(const std::vector<Batch>& batches, std::int64_t first, Pieces& to) {
    for (const Batch& batch : batches) {
        for (Span rows; rows.hi < batch.rows; first += rows.size()) {
            rows = {rows.hi, std::min(rows.hi + derived_piece_rows, batch.rows)};
            to[first] = rows_in(batch, rows);
        }
    }
    return first;
}

std::vector<Batch> taken_from(Pieces& pieces) {
    std::vector<Batch> batches;
    for (auto& [first, batch] : std::exchange(pieces, {})) {
        batches.push_back(std::move(batch));
    }
    return batches;
}

} // namespace

SectionChain::SectionChain(SharedPlan plan, bool flag_floats, RunTable run_table)
    : plan_(std::move(plan)), run_table_(std::move(run_table)), deriver_(*plan_, flag_floats),
      others_(*plan_) {}

void SectionChain::submit(const Tables& tables, Stream::Sink sink, std::int64_t* delivered,
                          Submission& submission) {
    sink_ = std::move(sink);
    delivered_ = delivered;
    rows_ = cut_up(tables.input, rows_, pieces_);
    cut_up(tables.at, 0, at_pieces_);
    for (const auto& [first, batch] : at_pieces_) {
        others_.keep(first, batch);
    }
    const auto derive = [this](Submission& step) {
        for (Pieces* const pieces : {&pieces_, &at_pieces_}) {
            const std::size_t section = pieces == &pieces_ ? 0 : Deriver::at_section;
            for (auto& [first, batch] : *pieces) {
                const auto work = [this, section, first = first, &own = batch] {
                    own = deriver_.run(section, own, first).batch;
                };
                step.run(runtime::JobKind::compute, batch.rows, work, first);
            }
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
    const Tables tables{taken_from(pieces_), taken_from(at_pieces_)};
    const Section& next = plan_->sections[section + 1];
    const bool direct = !next.table && !next.rowwise.filter;
    const auto go_on = [this, section, direct](Batch batch, std::int64_t first) {
        Batch derived = deriver_.run(section + 1, std::move(batch), first).batch;
        if (direct) {
            return sink_(results_in(*plan_, derived, first));
        }
        const std::lock_guard lock(mutex_);
        pieces_[first] = std::move(derived);
    };
    const auto take = [this, section, go_on](const Results& results) {
        if (!results.outputs.empty()) {
            section == 0 ? others_.join(results, go_on)
                         : go_on(batch_of(results), results.outputs.lo);
        }
    };
    submission.nest(
        [&](Submission& step) {
            run_table_(section, tables, take, direct ? delivered_ : &passed_on_, step);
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
