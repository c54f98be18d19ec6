#include "src/exec/column/panel_rounds.hpp"

#include "codelets/codelet.hpp"
#include "codelets/ops/segments.hpp"
#include "src/exec/partitioning.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {
namespace {

std::int64_t rows_of_round(const Plan& plan, const StreamOptions& options) {
    if (options.partition_rows > 0) {
        return options.partition_rows;
    }
    const std::int64_t bytes = std::min<std::int64_t>(options.memory / 8, 128 << 20);
    const auto row_bytes =
        static_cast<std::int64_t>(sizeof(double) * (plan.columns.size() + plan.results.size()));
    return std::clamp<std::int64_t>(bytes / row_bytes, ops::run_length, 1 << 16);
}

// The whole runs among the first `rows` that the window of `next` holds, and that each later window
// holds whole or not at all.
Span hole_for(const ops::RowRanges& ranges, std::int64_t next, std::int64_t rows) {
    Span inside = ranges.at(next).overlap({0, rows});
    if (window_starts_in(ranges, {next, INT64_MAX}, {inside.lo + 1, inside.hi})) {
        inside.hi = ranges.start(ranges.starting_before(inside.lo + 1));
    }
    return Partitioning{ops::run_length}.whole_in(inside);
}

} // namespace

bool PanelRounds::suit(const Plan& plan, const StreamOptions& options) {
    constexpr std::size_t least_columns = 128;
    const bool whole_series = options.portion.first_row == 0 && !options.portion.skips &&
                              options.portion.outputs.holds(Portion().outputs);
    return plan.columns.size() >= least_columns && whole_series && !options.destination &&
           stays_on_cores(options.placement);
}

PanelRounds::PanelRounds(const Plan& plan, const StreamOptions& options)
    : plan_(plan), options_(options), round_rows_(rows_of_round(plan, options)),
      round_end_(round_rows_), columns_(plan.columns.size()) {
    for (const std::vector<Measure>& measures : plan.measures) {
        measures_.emplace_back(measures, [](const Measure& measure) { return Variant{&measure}; });
    }
}

void PanelRounds::append(const Batch& batch, Span rows) {
    bool widened = false;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
        ArrayBuilder& column = columns_[c];
        widened |= column.array().type != batch.columns[c].type || held_.rows.hi == 0;
        column.extend(batch.columns[c], rows.size());
        copy_rows(batch.columns[c], rows.lo, rows.size(), column.array(),
                  column.rows() - rows.size());
    }
    for (std::size_t m = 0; widened && m < measures_.size(); ++m) {
        measures_[m].become([&](std::size_t c) { return batch.columns[c].type; });
    }
    held_.rows.hi += rows.size();
}

std::int64_t PanelRounds::place_of(std::int64_t row) const {
    return row - held_.rows.lo - (row >= held_.hole.hi ? held_.hole.size() : 0);
}

std::int64_t PanelRounds::row_at(std::int64_t place) const {
    const std::int64_t row = held_.rows.lo + place;
    return row + (row >= held_.hole.lo ? held_.hole.size() : 0);
}

void PanelRounds::start_step() {
    arrays_.clear();
    for (const ArrayBuilder& column : columns_) {
        arrays_.push_back(column.array());
    }
    numbers_.resize(plan_.names_rows ? place_of(held_.rows.hi) : 0);
    for (std::int64_t place = 0; place < std::ssize(numbers_); ++place) {
        numbers_[place] = row_at(place);
    }
}

PanelJob PanelRounds::start_job(const Variant& variant, const Step& step) const {
    const std::int64_t places = place_of(held_.rows.hi);
    PanelJob job(variant.measure(), arrays_, places);
    codelets::SegmentBuffers& table = job.arguments.table;
    table.shape = {places, 1, step.segment.hole.empty() ? 0 : 1, std::ssize(step.ranges),
                   step.longest};
    table.segments = job.add(&step.segment);
    table.ranges = job.add(step.ranges.data());
    table.current = job.add(step.current.empty() ? nullptr : step.current.data());
    table.numbers = job.add(numbers_.data());
    table.carry = job.add(variant.carry.get());
    return job;
}

void PanelRounds::finish_job(PanelJob& job, const Variant& variant, const Step& step) const {
    const codelets::Faults faults = job.run();
    const std::string& name = variant.measure().name();
    if (faults.fault != ops::no_fault) {
        const auto place = static_cast<std::int64_t>(faults.fault >> ops::flaw_bits);
        throw fault_failure(faults.fault, name, fmt::format("row {}", row_at(place)));
    }
    if (faults.overflow != ops::no_overflow) {
        throw overflow_failure(name, step.ranges[faults.overflow], "");
    }
}

std::vector<Array> PanelRounds::evaluate(const ops::RowRanges& ranges, Span outputs) {
    Step step{held_, {}};
    for (std::int64_t output = outputs.lo; output < outputs.hi; ++output) {
        step.longest = std::max(step.longest, step.ranges.emplace_back(ranges.at(output)).size());
        if (plan_.ranks) {
            step.current.push_back(ranges.current(output));
        }
    }
    std::vector<Array> results;
    for (const Variants<Variant>& variants : measures_) {
        for (const ResultKind& kind : variants.present().measure().results()) {
            results.push_back(kind.allocate(outputs.size(), options_.flag_floats));
        }
    }
    start_step();
    for_each_measure(plan_, place_of(held_.rows.hi), options_.placement,
                     [&](std::size_t m, std::size_t first_result) {
                         const Variant& variant = measures_[m].present();
                         PanelJob job = start_job(variant, step);
                         job.arguments.stage = codelets::Stage::segments;
                         job.write({0, outputs.size()}, &results[first_result]);
                         finish_job(job, variant, step);
                     });
    return results;
}

// Replaces the carries by those of `hole`, which holds the old one or lies beyond it.
void PanelRounds::fold(Span hole) {
    const Span inner = hole.holds(held_.hole) ? held_.hole : Span{};
    const Step step{{hole, inner, place_of(hole.lo)}, {hole}, {}, hole.size()};
    start_step();
    for_each_measure(plan_, place_of(held_.rows.hi), options_.placement,
                     [&](std::size_t m, std::size_t /*first_result*/) {
                         for (Variant& variant : measures_[m]) {
                             PanelJob job = start_job(variant, step);
                             runtime::Bytes folded = runtime::allocate(
                                 ops::carry_size(hole) * codelets::node_bytes(job.arguments));
                             job.arguments.stage = codelets::Stage::fold;
                             job.arguments.table.folded = job.add(folded.get());
                             finish_job(job, variant, step);
                             variant.carry = std::move(folded);
                         }
                     });
}

void PanelRounds::release(const ops::RowRanges& ranges, std::int64_t next) {
    const std::int64_t end = held_.rows.hi;
    const Span hole = plan_.needs_rows ? Span{} : hole_for(ranges, next, end);
    if (!hole.empty() && !held_.hole.holds(hole)) {
        fold(hole);
    }
    const std::int64_t start = (plan_.needs_rows ? with_own_rows(ranges) : ranges).at(next).lo;
    keep({std::min(start, end), end}, hole);
}

// Each round has a good share of new rows, so that moving the kept ones adds a constant to their
// cost.
void PanelRounds::keep(Span rows, Span hole) {
    const std::int64_t count = rows.size() - hole.size();
    const std::int64_t before = hole.empty() ? 0 : hole.lo - rows.lo;
    const std::int64_t coming = std::max(round_rows_, count / 4);
    const std::int64_t first = place_of(rows.lo);
    arrays_.clear();
    kept_bytes_ = 0;
    for (ArrayBuilder& column : columns_) {
        const Array old = column.array();
        const std::int64_t last = column.rows() - (count - before);
        column.clear();
        column.expect(count + coming);
        column.append(old.from(first), before);
        column.append(old.from(last), count - before);
        kept_bytes_ += count * static_cast<std::int64_t>(ops::size_of(old.type));
    }
    held_ = {rows, hole};
    round_end_ = rows.hi + coming;
}

} // namespace windrow::engine
