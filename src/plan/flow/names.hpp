// What the names in a query's expressions stand for.
#pragma once

#include "src/plan/flow/values.hpp"

namespace windrow::engine {

// What an expression has a value for, which decides what its names and its calls mean.
enum class Grain {
    row,    // of the input
    bucket, // or a whole series; its calls aggregate that
    result  // in `then` and `having`
};

class Names {
public:
    using Table = std::map<std::string, Value>;

    // It keeps the reference. `columns` are all that the input has, in use or not.
    Names(bool rolls, const std::vector<std::string>& columns) : rolls_(rolls), columns_(columns) {}

    Table inputs; // with the expressions
    Table results;
    Table labels; // of buckets and whole series

    // The one that has `name` for an expression of that grain, or null.
    const Table* table_with(const std::string& name, Grain grain) const;
    // Says why `term` names nothing here.
    [[noreturn]] void refuse(const Term& term) const;

private:
    bool rolls_;
    const std::vector<std::string>& columns_;
};

} // namespace windrow::engine
