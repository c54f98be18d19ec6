// A query bound to an element type: which operators traverse the rows, and what they yield.
#pragma once

#include "codelets/arguments.hpp"
#include "codelets/registry.hpp"
#include "src/engine/query.hpp"
#include "src/runtime/array.hpp"

namespace windrow::engine {

struct ResultKind {
    std::string aggregate;
    Type type = Type::f64;
    bool counts = false; // never missing

    std::string name_for(const std::string& column) const { return column + "_" + aggregate; }
    // See StreamOptions::flag_floats.
    Array allocate(std::int64_t rows, bool flag_floats) const {
        return Array::allocate(type, rows, type == Type::f64 ? flag_floats : !counts);
    }
};

class Plan {
public:
    // Throws a usage Failure for a bad query.
    Plan(const Query& query, Type input);

    const Window& window() const { return window_; }
    Type input() const { return input_; }
    // One for each aggregate, in the query's order.
    const std::vector<ResultKind>& results() const { return results_; }
    // What every task of this plan starts from.
    const codelets::Arguments& arguments() const { return arguments_; }
    // Whether a task over `rows` rows has to check for integer overflow.
    bool can_overflow(std::int64_t rows) const;

private:
    void add(const codelets::Aggregate& aggregate, int result, const Query& query);

    Window window_;
    Type input_;
    std::vector<ResultKind> results_;
    codelets::Arguments arguments_;
    bool can_overflow_ = false;
};

} // namespace windrow::engine
