#include "src/plan/plan.hpp"

namespace windrow::engine {
namespace {

std::vector<Measure> with_wider_ones(const Plan& plan, const Measure& narrowest) {
    std::vector<Measure> all{narrowest};
    for (const Type wider : {Type::i64, Type::u64, Type::f64}) {
        if (!all.back().suits([&](std::size_t c) { return plan.columns[c].widened_to(wider); })) {
            all.push_back(narrowest.widened(plan.query, plan.columns, wider));
        }
    }
    return all;
}

void add_measure(Plan& plan, const Measure& measure) {
    plan.measures.push_back(with_wider_ones(plan, measure));
    plan.results.insert(plan.results.end(), measure.results().begin(), measure.results().end());
    plan.names_rows |= measure.can_fault();
    for (const codelets::Pass& pass : passes_of(measure.arguments())) {
        plan.needs_rows |= pass.op.needs_rows;
        plan.names_rows |= pass.op.names_rows;
    }
}

} // namespace

SharedPlan bind_query(Query query, Columns columns) {
    query.check();
    Plan plan{std::move(query), std::move(columns)};
    const std::vector<std::string>& aggregates = plan.query.aggregates;
    for (const std::size_t value : measures_of(plan.query, plan.columns)) {
        for (std::size_t first = 0; first < aggregates.size();
             first += plan.measures.back().front().results().size()) {
            add_measure(plan, {plan.query, plan.columns, value, first});
        }
    }
    plan.ranks = plan.rolls() && std::ranges::count(aggregates, "rank") > 0;
    plan.then = bind_then(plan.query, plan.columns, plan.results);
    return std::make_shared<const Plan>(std::move(plan));
}

} // namespace windrow::engine
