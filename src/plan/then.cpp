#include "src/plan/then.hpp"

#include "src/plan/rowwise.hpp"

namespace windrow::engine {

ops::Formula Then::formula(std::size_t index, const std::vector<Array>& arrays,
                           std::int64_t rows) const {
    return formula_over(definitions.at(index), names, arrays, rows);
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
        bool can_fault = false;
        const ops::Formula formula =
            formula_over(then.definitions.back(), then.names, arrays, 0, &can_fault);
        then.can_fault |= can_fault;
        results.push_back({definition.name, ops::type_of(formula.domain)});
        add(definition.name, results.back().type);
    }
    return then;
}

} // namespace windrow::engine
