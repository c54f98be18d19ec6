#include "src/engine/totaller.hpp"

#include "src/engine/row_store.hpp"
#include "src/engine/table/carries.hpp"

namespace windrow::engine {

Totaller::Totaller(const Query& query, const Columns& columns, const Placement& placement)
    : placement_(placement), columns_(columns.size() + 1) {
    for_each_plan(query, columns, [&](const Plan& plan) {
        std::vector<RowSource*> sources;
        for (const std::size_t column : plan.inputs()) {
            sources.push_back(&columns_[column]);
        }
        // On a table, a constant reads no column, which only a segment's task can do.
        if (!timed_ && (sources.empty() || std::ranges::count(plan.inputs(), columns.size()) > 0)) {
            timed_.emplace(query, columns, false);
        }
        graphs_.emplace_back(plan, Partitioning{ops::block_rows}, sources);
    });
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
        totals.summaries.push_back(summary_vector(graph.plan().arguments(), rows));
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
    Intake intake{std::vector<Pile>(arrays.size()), std::vector<std::uint32_t>(rows.size()),
                  rows.lo};
    for (std::size_t c = 0; c < arrays.size(); ++c) {
        intake.columns[c].expect(rows.size());
        intake.columns[c].append(arrays[c], rows.size());
    }
    HeldRows held(true, timed_.value().names_rows(), runtime::Fork(false));
    held.series().push_back({{rows.lo, rows.lo}, {}});
    std::vector<Kept> kept{{rows.lo, {}}};
    held.regroup(kept, intake, 1);
    kept.front().hole = rows;
    timed_.value().fold(held, kept, rows.size(), step);
    step.carries = timed_.value().carries();
}

void Totaller::retire(std::size_t steps_left) {
    while (steps_.size() > steps_left) {
        Step step = std::move(steps_.front());
        steps_.pop_front();
        step.finish();
        for (std::size_t m = 0; m < step.carries.size(); ++m) {
            step.totals.summaries.push_back(
                summary_of_carry(graphs_[m].plan().arguments(), step.totals.rows, step.carries[m]));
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
