#include "src/plan/plan.hpp"

#include <map>

#include "src/core/failure.hpp"
#include "src/plan/flow/lowering.hpp"
#include "src/plan/flow/sections.hpp"

namespace windrow::engine {
namespace {

std::vector<Measure> with_wider_ones(const Query& query, const Columns& columns,
                                     const Measure& narrowest) {
    std::vector<Measure> all{narrowest};
    for (const Type wider : {Type::i64, Type::u64, Type::f64}) {
        if (!all.back().suits([&](std::size_t c) { return columns[c].widened_to(wider); })) {
            all.push_back(narrowest.widened(query, columns, wider));
        }
    }
    return all;
}

void add_measure(Plan& plan, std::vector<Measure> variants) {
    const Measure& measure = plan.measures.emplace_back(std::move(variants)).front();
    plan.results.insert(plan.results.end(), measure.results().begin(), measure.results().end());
    plan.names_rows |= measure.can_fault();
    for (const codelets::Pass& pass : passes_of(measure.arguments())) {
        plan.needs_rows |= pass.op.needs_rows;
        plan.names_rows |= pass.op.names_rows;
    }
}

// Returns where they are among the plan's.
Span bind_value(Plan& plan, std::size_t value) {
    const std::int64_t start = std::ssize(plan.measures);
    bind_measures(plan, plan.query, plan.columns, value);
    return {start, std::ssize(plan.measures)};
}

void repeat_measures(Plan& plan, Span measures, std::size_t column) {
    for (std::int64_t m = measures.lo; m < measures.hi; ++m) {
        std::vector<Measure> variants;
        variants.reserve(plan.measures[m].size());
        for (const Measure& variant : plan.measures[m]) {
            variants.push_back(variant.of_column(plan.columns, column));
        }
        add_measure(plan, std::move(variants));
    }
}

// Of the thousands of columns of a panel, only the first of each type needs binding.
void add_measures(Plan& plan) {
    const std::vector<std::string> named = plan.query.named_columns();
    std::map<std::pair<Type, bool>, Span> bound;
    for (const std::size_t value : measures_of(plan.query, plan.columns)) {
        if (value >= plan.columns.size() ||
            std::ranges::count(named, plan.columns[value].name) > 0) {
            bind_value(plan, value);
        } else if (Span& alike = bound[{plan.columns[value].type, plan.columns[value].may_widen}];
                   alike.empty()) {
            alike = bind_value(plan, value);
        } else {
            repeat_measures(plan, alike, value);
        }
    }
}

// Such a query has no name to resolve, which would take long for the columns of a panel.
bool is_bare_list(const Query& query, const Columns& columns) {
    const auto slides = [&](const std::string& text) {
        const Named named = look_up(query, text, Type::i64);
        return named.aggregate.op.cpu.evaluate != nullptr && !named.partner && text != "rows";
    };
    return !query.has_terms() && !query.widths && !query.at && !query.numbered &&
           query.window.span.value_or(Duration{}).endless == 0 &&
           std::ranges::all_of(query.aggregates, slides) &&
           std::ranges::count(columns, Meaning::number, &StreamColumn::meaning) ==
               std::ssize(columns);
}

} // namespace

void bind_measures(Plan& plan, const Query& query, const Columns& columns, std::size_t value) {
    for (std::size_t first = 0; first < query.aggregates.size();
         first += plan.measures.back().front().results().size()) {
        add_measure(plan, with_wider_ones(query, columns, {query, columns, value, first}));
    }
}

bool can_name_rows(const Plan& plan) {
    const auto can_fail = [](const Derivation& of) {
        return of.can_fault || of.kind == Derivation::Kind::read_time;
    };
    return plan.names_rows || plan.then.can_fault ||
           std::ranges::any_of(plan.sections, [&](const Section& section) {
               return std::ranges::any_of(section.rowwise.derivations, can_fail) ||
                      (section.table && (section.table->names_rows || section.table->input_rows));
           });
}

void require_streamable(const Plan& plan, std::string_view advice) {
    if (plan.unending) {
        plan.unending->refuse(fmt::format(
            "this window looks ahead without end, so a stream could never answer; {}", advice));
    }
}

SharedPlan bind_query(Query query, Columns columns, Surroundings surroundings,
                      const OtherTable* at) {
    query.at = at != nullptr;
    if (at != nullptr && query.timing) {
        Timing& clock = *query.timing;
        surroundings.ticks_per_second = clock.ticks_per_second;
        clock.ticks_per_second =
            std::max(clock.ticks_per_second, at->surroundings.ticks_per_second);
        clock.ticks_per_number *= clock.ticks_per_second / surroundings.ticks_per_second;
    }
    query.check();
    Plan plan{std::move(query), std::move(columns)};
    plan.expiry = plan.query.expiry();
    if (std::optional<Flow> flow = !surroundings.position && is_bare_list(plan.query, plan.columns)
                                       ? std::nullopt
                                       : lower(plan.query, plan.columns, surroundings, at)) {
        add_sections(std::move(*flow), plan);
        return std::make_shared<const Plan>(std::move(plan));
    }
    add_measures(plan);
    plan.ranks = plan.rolls() && std::ranges::count(plan.query.aggregates, "rank") > 0;
    if (!plan.query.then.empty()) {
        plan.then = bind_then(plan.query, plan.columns, plan.results);
    }
    return std::make_shared<const Plan>(std::move(plan));
}

} // namespace windrow::engine
