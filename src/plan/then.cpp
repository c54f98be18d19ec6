#include "src/plan/then.hpp"

#include <fmt/ranges.h>

#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {

ops::Formula Then::formula(std::size_t index, const std::vector<Array>& arrays,
                           std::int64_t rows) const {
    const std::vector<Definition>& own = definitions.at(index);
    ops::Formula formula;
    formula.rows = {0, rows};
    std::vector<std::size_t> used;
    const auto bind = [&](const std::string& name) {
        const auto known = std::span(names).first(arrays.size());
        const auto found = std::find(known.rbegin(), known.rend(), name);
        if (found == known.rend()) {
            throw Failure(Cause::usage,
                          "'{}' uses '{}', which is none of {}, nor an input of a rolling window",
                          own.back().name, name, fmt::join(known, ", "));
        }
        const auto column = static_cast<std::size_t>(known.rend() - found - 1);
        const auto input =
            static_cast<int>(std::find(used.begin(), used.end(), column) - used.begin());
        if (input == ops::max_inputs) {
            throw Failure(Cause::usage, "'{}' uses more than {} columns, which is the limit",
                          own.back().name, ops::max_inputs);
        }
        const Array& array = arrays[column];
        if (input == formula.input_count) {
            used.push_back(column);
            formula.inputs[formula.input_count++] = {array.values.get(), array.validity(),
                                                     formula.rows, array.type};
        }
        return Bound{input, ops::is_float(array.type)};
    };
    const Compiled compiled = compile(own, bind, formula.program);
    formula.code = compiled.code;
    formula.domain = compiled.domain;
    return formula;
}

Then bind_then(const Query& query, const Columns& columns, std::vector<ResultKind>& results) {
    Then then;
    std::vector<Array> arrays;
    const auto add = [&](const std::string& name, Type type) {
        then.names.push_back(name);
        arrays.push_back({type, {}, {}});
    };
    const std::vector<std::string> wanted = query.then_columns();
    for (std::size_t c = 0; c < columns.size(); ++c) {
        if (std::ranges::count(wanted, columns[c].name) > 0) {
            then.passed.push_back(c);
            add(columns[c].name, columns[c].type);
        }
    }
    for (const ResultKind& kind : results) {
        add(kind.name, kind.type);
    }
    for (const Definition& definition : query.then) {
        // A row's inputs include the query's expressions, which were never stored.
        const bool rolling = query.window.shape == Shape::rolling;
        then.definitions.push_back(rolling ? query.expressions : std::vector<Definition>());
        then.definitions.back().push_back(definition);
        const ops::Formula formula = then.formula(then.definitions.size() - 1, arrays, 0);
        results.push_back({definition.name, ops::type_of(formula.domain)});
        add(definition.name, results.back().type);
    }
    return then;
}

} // namespace windrow::engine
