#include "src/engine/expression/then.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "codelets/formula/formula.hpp"
#include "src/engine/expression/compiler.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {
namespace {

// Compiles the last of `definitions` over the first `arrays.size()` of `names`, of which a later
// hides an earlier. The arrays need only their types until it is run.
ops::Formula formula_of(const std::vector<Definition>& definitions,
                        const std::vector<std::string>& names, const std::vector<Array>& arrays,
                        std::int64_t rows) {
    ops::Formula formula;
    formula.rows = {0, rows};
    std::vector<std::size_t> used;
    const auto bind = [&](const std::string& name) {
        const auto known = std::span(names).first(arrays.size());
        const auto found = std::find(known.rbegin(), known.rend(), name);
        if (found == known.rend()) {
            throw Failure(Cause::usage,
                          "'{}' uses '{}', which is none of {}, nor an input of a rolling window",
                          definitions.back().name, name, fmt::join(known, ", "));
        }
        const auto column = static_cast<std::size_t>(known.rend() - found - 1);
        const auto input =
            static_cast<int>(std::find(used.begin(), used.end(), column) - used.begin());
        if (input == ops::max_inputs) {
            throw Failure(Cause::usage, "'{}' uses more than {} columns, which is the limit",
                          definitions.back().name, ops::max_inputs);
        }
        const Array& array = arrays[column];
        if (input == formula.input_count) {
            used.push_back(column);
            formula.inputs[formula.input_count++] = {array.values.get(), array.validity(),
                                                     formula.rows, array.type};
        }
        return Bound{input, ops::is_float(array.type)};
    };
    const Compiled compiled = compile(definitions, bind, formula.program);
    formula.code = compiled.code;
    formula.domain = compiled.domain;
    return formula;
}

// What the columns of `then` are computed from.
struct Scope {
    std::vector<std::size_t> passed;
    std::vector<std::string> names;
    std::vector<ResultKind> results;

    Scope(const Query& query, const Columns& columns) {
        std::vector<Array> arrays;
        const auto add = [&](const std::string& name, Type type) {
            names.push_back(name);
            arrays.push_back({type, {}, {}});
        };
        const bool rolling = query.window.shape == Shape::rolling;
        const std::vector<std::string> wanted = query.then_columns();
        for (std::size_t c = 0; rolling && c < columns.size(); ++c) {
            if (std::find(wanted.begin(), wanted.end(), columns[c].name) != wanted.end()) {
                passed.push_back(c);
                add(columns[c].name, columns[c].type);
            }
        }
        for_each_plan(query, columns, [&](const Plan& plan) {
            for (const ResultKind& kind : plan.results()) {
                results.push_back(kind);
                add(kind.name, kind.type);
            }
        });
        for (const Definition& definition : query.then) {
            const ops::Formula formula =
                formula_of(with_expressions(query, definition), names, arrays, 0);
            results.push_back({definition.name, ops::type_of(formula.domain)});
            add(definition.name, results.back().type);
        }
    }

    // A row's inputs include the query's expressions, which were never stored.
    static std::vector<Definition> with_expressions(const Query& query,
                                                    const Definition& definition) {
        std::vector<Definition> all =
            query.window.shape == Shape::rolling ? query.expressions : std::vector<Definition>();
        all.push_back(definition);
        return all;
    }
};

} // namespace

std::vector<ResultKind> results_of(const Query& query, const Columns& columns) {
    return Scope(query, columns).results;
}

ThenStream::ThenStream(const Query& query, const Columns& columns, StreamOptions options, Sink sink)
    : rolling_(query.window.shape == Shape::rolling), flag_floats_(options.flag_floats),
      sink_(std::move(sink)) {
    rows_ = options.portion.first_row;
    if (query.window.over_time() && rows_ > 0) {
        counted_from_ = fmt::format(" of those from input row {} on", rows_);
    }
    Scope scope(query, columns);
    passed_ = std::move(scope.passed);
    names_ = std::move(scope.names);
    for (const Definition& definition : query.then) {
        definitions_.push_back(Scope::with_expressions(query, definition));
    }
    Query without = query;
    without.then.clear();
    options.labelled |= rolling_;
    options.held_elsewhere = [this, others = options.held_elsewhere] {
        return others() + passthrough_.bytes();
    };
    inner_ = make_stream(without, columns, std::move(options),
                         [this](Results results) { deliver(std::move(results)); });
}

void ThenStream::push(const Batch& batch, bool lasting, bool last) {
    if (rolling_ && batch.rows > 0) {
        Batch passed{batch.rows, {}};
        for (const std::size_t c : passed_) {
            // A float that is not valid is missing, and so is NaN.
            const Array& from = batch.columns[c];
            const bool flags = from.valid && !ops::is_float(from.type);
            if (lasting && flags == (from.valid != nullptr)) {
                passed.columns.push_back(from);
            } else {
                passed.columns.push_back(Array::allocate(from.type, batch.rows, flags));
                copy_rows(from, batch.rows, passed.columns.back());
            }
        }
        passthrough_.add(rows_, std::move(passed));
    }
    inner_->push(batch, lasting, last);
    rows_ += batch.rows;
}

void ThenStream::skip(const Totals& totals) {
    inner_->skip(totals);
    rows_ = totals.rows.hi;
}

// `batch` has the results from `first` on.
void ThenStream::extend(Batch& batch, const Results& results, std::int64_t first) const {
    for (const std::vector<Definition>& definitions : definitions_) {
        ops::Formula formula = formula_of(definitions, names_, batch.columns, batch.rows);
        std::uint64_t fault = ops::no_fault;
        formula.first_fault = &fault;
        const Array column =
            ResultKind{{}, ops::type_of(formula.domain)}.allocate(batch.rows, flag_floats_);
        ops::compute_on_cpu(formula, {column.as<std::uint64_t>(), column.validity()});
        if (fault != ops::no_fault) {
            const std::int64_t place = first + static_cast<std::int64_t>(fault >> ops::flaw_bits);
            throw fault_failure(
                fault, definitions.back().name,
                rolling_
                    ? fmt::format("row {}", results.labels[0].as<std::int64_t>()[place])
                    : fmt::format("result row {}{}", results.outputs.lo + place, counted_from_));
        }
        batch.columns.push_back(column);
    }
}

void ThenStream::deliver(Results results) {
    std::vector<Pile> added(definitions_.size());
    const auto take = [&](Batch batch) {
        extend(batch, results, added[0].rows());
        for (std::size_t i = 0; i < added.size(); ++i) {
            added[i].expect(results.outputs.size());
            added[i].append(batch.columns[batch.columns.size() - added.size() + i], batch.rows);
        }
    };
    rolling_ ? passthrough_.join(results, take) : take({results.outputs.size(), results.arrays});
    for (const Pile& column : added) {
        results.arrays.push_back(column.array());
    }
    sink_(std::move(results));
}

} // namespace windrow::engine
