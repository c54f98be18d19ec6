// The types of the language: numbers, text and times, and the operations on those of one row.
#pragma once

#include "src/plan/flow/flow.hpp"

namespace windrow::engine {

// An expression whose names and windows have been resolved.
struct Value {
    Term term =
        {}; // a formula of a Flow. Text is its number in the dictionary, and a time its ticks.
    Meaning meaning = Meaning::number;
    Place place = {};
    std::optional<Slot> strings = {};       // the given column that has this text
    std::optional<Slot> numbers = {};       // that has this time, as it was written
    std::optional<Term> ticks = {};         // of text, should it be used as a time
    std::optional<std::string> quoted = {}; // it is a word that names no column
    std::optional<Duration> duration = {};

    bool is_null() const { return term.symbol == "null"; }
};

class Values {
public:
    // It keeps the references. `refuse_name` throws for a name that is not known.
    Values(Flow& flow, const Query& query, std::function<void(const Term&)> refuse_name)
        : flow_(flow), timing_(query.clock()), refuse_name_(std::move(refuse_name)) {}

    // Whether all so far is arithmetic on numbers, just as it is written.
    bool plain = true;
    // Of the columns that it adds from now on; see Flow::add_formula.
    std::string name;
    bool of_results = false;
    // Whether the time column holds numbers, so that arithmetic on a time is in their unit.
    bool time_counts = false;

    Value of_slot(Slot slot) const;
    Value of_given(Slot slot);
    Value of_leaf(const Term& term);

    // These throw for what cannot be that.
    Term number(const Value& value);
    Term ticks(const Value& value);
    Term code(const Value& value);
    // Whatever it is, as long as it is no stray word.
    Term any(const Value& value);

    Slot stored(const Term& term, Meaning meaning = Meaning::number);
    // A column that can leave the query: 64-bit numbers or ticks, or text.
    Slot presented(const Value& value);

    // For an aggregate that is in the unit of its operand.
    void share_unit(Slot from, Slot to) { note_unit(to, term_of(from)); }

    // An operator, or a function of one row.
    Value apply(const Term& operation, const std::vector<Value>& operands);
    // Stores operands where a formula would grow beyond the interpreter's limits.
    Term joined(const std::string& symbol, std::vector<Term> operands);

private:
    Term as(Meaning meaning, const Value& value);
    Meaning common_meaning(std::span<const Value> values) const;
    Term equal_text(const Value& a, const Value& b);
    std::optional<std::string> unit_of(const Term& term) const;
    Slot note_unit(Slot slot, const Term& term);
    void refuse_own_unit(const Value& value, std::string_view beside) const;
    Term whole_ticks(const Value& seconds);
    Value compare(const std::string& symbol, const std::vector<Value>& operands);
    Value test(const Term& call, const std::vector<Value>& operands);
    Value choose(const std::string& symbol, const std::vector<Value>& operands);
    std::optional<Value> shift(const std::string& symbol, const Value& a, const Value& b);

    Flow& flow_;
    Timing timing_;
    std::string duration_column_; // one of those that have been read
    // If there is one, what each length of time counts: the unit of that column, or seconds for "".
    std::map<Slot, std::string> units_;
    std::function<void(const Term&)> refuse_name_;
};

} // namespace windrow::engine
