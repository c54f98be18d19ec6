#include "src/exec/totaller.hpp"

#include <numeric>

#include "codelets/ops/segments.hpp"
#include "src/exec/column/row_store.hpp"
#include "src/exec/stages/carries.hpp"

namespace windrow::engine {

Totaller::Totaller(SharedPlan plan, const Placement& placement)
    : plan_(std::move(plan)), placement_(placement), columns_(plan_->columns.size() + 1) {
    for (const std::vector<Measure>& measures : plan_->measures) {
        const Measure& measure = measures.front();
        std::vector<RowSource*> sources;
        for (const std::size_t column : measure.inputs()) {
            sources.push_back(&columns_[column]);
        }
        // On a table, a constant reads no column, which only a segment's task can do.
        if (!timed_ &&
            (sources.empty() || std::ranges::count(measure.inputs(), plan_->columns.size()) > 0)) {
            timed_.emplace(*plan_, false);
        }
        graphs_.emplace_back(measure, Partitioning{ops::block_rows}, sources);
    }
}

Totaller::~Totaller() {
    for (const Step& step : steps_) {
        step.submission->wait();
    }
}

void Totaller::add(Span rows, const std::vector<Array>& arrays) {
    run_step([&](Step& step) {
        step.totals.rows = rows;
        timed_ ? fold(arrays, step) : summarise(arrays, step);
    });
    retire(runtime::pipeline_depth());
}

Totals Totaller::take() {
    retire(0);
    return join(std::exchange(parts_, {}));
}

Totals Totaller::join(const std::vector<Totals>& parts) {
    Totals whole{{parts.front().rows.lo, parts.back().rows.hi}, {}};
    run_step([&](Step& step) {
        for (std::size_t m = 0; m < graphs_.size(); ++m) {
            std::vector<Graph::Summary> summaries;
            summaries.reserve(parts.size());
            for (const Totals& part : parts) {
                summaries.push_back({part.summaries[m], part.rows});
            }
            whole.summaries.push_back(graphs_[m].merge(summaries, *step.submission).nodes);
        }
    });
    return whole;
}

Totals Totaller::blank(Span rows) const {
    Totals totals{rows, {}};
    for (const Graph& graph : graphs_) {
        totals.summaries.push_back(summary_vector(graph.measure().arguments(), rows));
    }
    return totals;
}

void Totaller::run_step(const std::function<void(Step&)>& fill) {
    Step& step = steps_.emplace_back();
    step.submission = Submission::make(placement_);
    step.submission->fill_and_seal([&] { fill(step); });
}

void Totaller::summarise(const std::vector<Array>& arrays, Step& step) {
    const Span rows = step.totals.rows;
    for (std::size_t c = 0; c < arrays.size(); ++c) {
        columns_[c].present = register_slice(arrays[c], rows);
        step.handles.insert(step.handles.end(),
                            {columns_[c].present.values, columns_[c].present.valid});
    }
    for (Graph& graph : graphs_) {
        step.totals.summaries.push_back(graph.summarise(rows, *step.submission).nodes);
    }
}

void Totaller::fold(const std::vector<Array>& arrays, Step& step) {
    const Span rows = step.totals.rows;
    OrderedRows ordered{arrays,
                        Array::allocate(Type::i64, plan_->names_rows ? rows.size() : 0),
                        plan_->query.timing.has_value(),
                        {}};
    std::iota(ordered.numbers.as<std::int64_t>(),
              ordered.numbers.as<std::int64_t>() + (plan_->names_rows ? rows.size() : 0), rows.lo);
    ordered.series.push_back({{rows, {}}, {}, {rows.lo, rows}});
    timed_.value().begin(ordered, ops::carry_size(rows));
    timed_.value().fold(ordered, {0, 1}, 0, step.folds, *step.submission);
    step.carries = timed_.value().carries();
}

void Totaller::retire(std::size_t steps_left) {
    while (steps_.size() > steps_left) {
        Step step = std::move(steps_.front());
        steps_.pop_front();
        step.submission->wait_for_success();
        step.handles.clear();
        step.folds.finish();
        for (std::size_t m = 0; m < step.carries.size(); ++m) {
            step.totals.summaries.push_back(summary_of_carry(graphs_[m].measure().arguments(),
                                                             step.totals.rows, step.carries[m]));
        }
        if (!step.totals.summaries.empty()) {
            parts_.push_back(std::move(step.totals));
        }
        if (parts_.size() == ops::max_merged && steps_left > 0) {
            parts_ = {join(parts_)};
        }
    }
}

} // namespace windrow::engine
