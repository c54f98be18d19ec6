// What the names in a query's expressions stand for.
#pragma once

#include "src/plan/flow/values.hpp"
#include "src/plan/plan.hpp"

namespace windrow::engine {

// What an expression has a value for, which decides what its names and its calls mean.
enum class Grain {
    row,    // of the input
    bucket, // or a whole series, or another table's row; its calls aggregate input rows
    result  // in `then` and `having`
};

class Names {
public:
    using Table = std::map<std::string, Value>;

    // It keeps the references. `columns` are all that the input has, in use or not.
    Names(const Query& query, const std::vector<std::string>& columns, const OtherTable* at)
        : per_row_(query.window.shape == Shape::rolling && at == nullptr), columns_(columns),
          at_(at) {}

    // Whether each result is that of an input row.
    bool per_row() const { return per_row_; }

    Table inputs; // with the expressions
    Table results;
    Table labels; // of buckets and whole series, or the other table's columns

    // The one that has `name` for an expression of that grain, or null.
    const Table* table_with(const std::string& name, Grain grain) const;
    // Says why `term` names nothing here.
    [[noreturn]] void refuse(const Term& term) const;

private:
    void refuse_misplaced(const Term& term) const;

    bool per_row_;
    const std::vector<std::string>& columns_;
    const OtherTable* at_;
};

} // namespace windrow::engine
