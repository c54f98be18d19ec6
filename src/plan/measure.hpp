// Aggregates bound to one value: which operators traverse the rows, and what they yield.
#pragma once

#include <algorithm>
#include <functional>

#include "codelets/arguments.hpp"
#include "src/plan/aggregates.hpp"
#include "src/runtime/array.hpp"

namespace windrow::engine {

// What the elements of a column stand for. Text has `strings` where it enters and leaves a plan,
// and is numbered in between. A time is in ticks.
enum class Meaning { number, text, time };

struct StreamColumn {
    std::string name = {};
    Type type = Type::f64;
    // An integer column whose later batches may come as u64 or f64: text whose end is not known.
    bool may_widen = false;
    bool aggregated = true; // or else only expressions and aggregates' arguments refer to it
    Meaning meaning = Meaning::number;
    std::int64_t ticks_per_second = 0; // of a time
    std::string why_text = {};         // says why it is not one of numbers, with its place
    bool no_times = false;             // it is text, and known not to spell times
    bool is_duration = false;          // it counts a unit of its own, which need not be seconds

    Type widened_to(Type least) const { return may_widen ? std::max(type, least) : type; }
};
using Columns = std::vector<StreamColumn>;

struct ResultKind {
    std::string name;
    Type type = Type::f64;
    bool counts = false; // never missing
    Meaning meaning = Meaning::number;

    // See StreamOptions::flag_floats.
    Array allocate(std::int64_t rows, bool flag_floats) const {
        return Array::allocate(type, rows, type == Type::f64 ? flag_floats : !counts);
    }
};

// What is aggregated: positions among the columns, followed by the query's expressions that are
// no keys.
std::vector<std::size_t> measures_of(const Query& query, const Columns& columns);

// Consecutive aggregates of one column or expression: as many as one task has room for, whatever
// the types.
class Measure {
public:
    // Starts at the aggregate `first`. The query has been checked. Columns that may
    // widen count as at least of type `least`.
    Measure(const Query& query, const Columns& columns, std::size_t measure, std::size_t first = 0,
            Type least = Type::i32);

    // The same aggregates, for columns of at least that type.
    Measure widened(const Query& query, const Columns& columns, Type least) const {
        return {query, columns, measure_, first_, least};
    }

    // For a measure of a column: the same of another that has the same types. Neither may be a
    // partner or in an expression. The two share their arguments.
    Measure of_column(const Columns& columns, std::size_t column) const;

    const std::string& name() const { return name_; }
    const Window& window() const { return window_; }
    // The columns that its tasks read. One past the last column stands for the time.
    const std::vector<std::size_t>& inputs() const { return inputs_; }
    // Whether it can read columns of these types.
    bool suits(const std::function<Type(std::size_t column)>& type_of) const;
    // One for each of its aggregates, in the query's order.
    const std::vector<ResultKind>& results() const { return results_; }
    // What every task of this measure starts from.
    const codelets::Arguments& arguments() const { return *arguments_; }
    // Whether a task over `rows` rows has to check for integer overflow, or an expression's faults.
    bool can_fail(std::int64_t rows) const;
    bool can_fault() const { return can_fault_; }

private:
    bool has_room(const Query& query, const Named& named) const;
    int input_for(std::size_t column);
    int add_operand(const Query& query, const Columns& columns, const std::string& name,
                    Type least);
    void add(const codelets::Aggregate& aggregate, int partner, int time, std::size_t result);

    std::size_t measure_;
    std::size_t first_;
    std::string name_;
    Window window_;
    Type type_ = Type::f64; // of the measure
    std::vector<std::size_t> inputs_;
    std::vector<std::size_t> integer_inputs_; // that an expression takes for integers
    std::vector<std::string> operands_;       // while it is being bound
    std::vector<ResultKind> results_;
    std::shared_ptr<codelets::Arguments> arguments_ = std::make_shared<codelets::Arguments>();
    bool can_overflow_ = false;
    bool can_fault_ = false;
};

} // namespace windrow::engine
