#include "src/exec/stages/compute.hpp"

#include "src/plan/expression/compiler.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

ThenColumns::ThenColumns(const Plan& plan, const StreamOptions& options)
    : plan_(plan), flag_floats_(options.flag_floats) {
    if (plan.query.window.over_time() && options.portion.first_row > 0) {
        counted_from_ = fmt::format(" of those from input row {} on", options.portion.first_row);
    }
}

void ThenColumns::keep(std::int64_t first, const Batch& batch, bool lasting) {
    if (!needs_labels() || batch.rows == 0) {
        return;
    }
    Batch passed{batch.rows, {}};
    for (const std::size_t c : plan_.then.passed) {
        const Array& from = batch.columns[c];
        // A float that is not valid is missing, and so is NaN.
        const bool flags = from.valid && !ops::is_float(from.type);
        passed.columns.push_back(from);
        if (!lasting || flags != (from.valid != nullptr)) {
            passed.columns.back() = Array::allocate(from.type, batch.rows, flags);
            copy_rows(from, batch.rows, passed.columns.back());
        }
    }
    inputs_.add(first, std::move(passed));
}

// `batch` has the results from `first` on.
void ThenColumns::compute(Batch& batch, const Results& results, std::int64_t first) const {
    for (std::size_t i = 0; i < plan_.then.definitions.size(); ++i) {
        ops::Formula formula = plan_.then.formula(i, batch.columns, batch.rows);
        std::uint64_t fault = ops::no_fault;
        formula.first_fault = &fault;
        const Array column =
            ResultKind{{}, ops::type_of(formula.domain)}.allocate(batch.rows, flag_floats_);
        ops::compute_on_cpu(formula, {column.as<std::uint64_t>(), column.validity()});
        if (fault != ops::no_fault) {
            const std::int64_t place = first + static_cast<std::int64_t>(fault >> ops::flaw_bits);
            throw fault_failure(
                fault, plan_.query.then[i].name,
                plan_.rolls()
                    ? fmt::format("row {}", results.labels[0].as<std::int64_t>()[place])
                    : fmt::format("result row {}{}", results.outputs.lo + place, counted_from_));
        }
        batch.columns.push_back(column);
    }
}

void ThenColumns::extend(Results& results) const {
    std::vector<ArrayBuilder> added(plan_.then.definitions.size());
    if (added.empty()) {
        return;
    }
    const auto take = [&](Batch batch) {
        compute(batch, results, added[0].rows());
        for (std::size_t i = 0; i < added.size(); ++i) {
            added[i].expect(results.outputs.size());
            added[i].append(batch.columns[batch.columns.size() - added.size() + i], batch.rows);
        }
    };
    plan_.rolls() ? inputs_.join(results, take) : take({results.outputs.size(), results.arrays});
    for (const ArrayBuilder& column : added) {
        results.arrays.push_back(column.array());
    }
}

} // namespace windrow::engine
