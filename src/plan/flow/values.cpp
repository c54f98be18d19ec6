#include "src/plan/flow/values.hpp"

#include "src/core/failure.hpp"
#include "src/plan/calendar.hpp"
#include "src/plan/expression/functions.hpp"

namespace windrow::engine {
namespace {

using Kind = Derivation::Kind;

template <class Number> Term constant(Number number) { return {.leaf = number}; }

bool is_one_of(std::string_view symbol, std::initializer_list<std::string_view> all) {
    return std::ranges::find(all, symbol) != all.end();
}

// With room for what the compiler adds.
bool fits_interpreter(const Term& term) {
    int size = 0;
    for_each_term(term, [&](const Term& /*part*/) { ++size; });
    std::vector<std::string> inputs;
    collect_columns(term, inputs);
    return size <= ops::max_constants && inputs.size() <= ops::max_inputs;
}

} // namespace

Value Values::of_slot(Slot slot) const { return {term_of(slot), flow_[slot].column.meaning}; }

Value Values::of_given(Slot slot) {
    const StreamColumn column = flow_[slot].column;
    Value value = of_slot(slot);
    if (column.is_duration) {
        duration_column_ = units_[slot] = column.name;
    }
    if (column.meaning == Meaning::text) {
        value.strings = slot;
        value.term = term_of(flow_.add_derived(Kind::encode, {slot}, Meaning::text));
        if (!column.no_times) {
            value.ticks = term_of(flow_.add_derived(Kind::read_time, {slot}, Meaning::time));
        }
    } else if (const std::int64_t own = column.ticks_per_second, wanted = timing_.ticks_per_second;
               own != 0 && own != wanted) {
        value.term = own < wanted ? joined("*", {value.term, constant(wanted / own)})
                                  : joined("//", {value.term, constant(own / wanted)});
    }
    return value;
}

Value Values::of_leaf(const Term& term) {
    Value value{.term = {.leaf = term.leaf}, .place = term.place};
    if (const auto* const length = std::get_if<Duration>(&term.leaf)) {
        if (length->months != 0) {
            term.place.refuse("months and years have no fixed length; give this in days");
        }
        plain = false;
        value.duration = *length;
        const std::int64_t seconds =
            length->days * seconds_per_day + length->nanoseconds / nanoseconds_per_second;
        const auto fraction = static_cast<double>(length->nanoseconds % nanoseconds_per_second);
        value.term =
            fraction == 0
                ? constant(seconds)
                : constant(static_cast<double>(seconds) + fraction / nanoseconds_per_second);
    } else if (term.name() != nullptr) {
        plain = false;
        value.term = {term.may_be_text ? "" : "null"};
        value.meaning = term.may_be_text ? Meaning::text : Meaning::number;
        value.quoted = term.may_be_text ? std::optional(*term.name()) : std::nullopt;
    }
    return value;
}

Term Values::number(const Value& value) {
    if (value.duration && !duration_column_.empty()) {
        value.place.refuse(fmt::format("this is seconds, but the durations of '{}' count their own "
                                       "unit; write a plain number",
                                       duration_column_));
    }
    if (value.meaning == Meaning::number || value.numbers) {
        return value.numbers ? term_of(*value.numbers) : value.term;
    }
    if (value.meaning == Meaning::time) {
        plain = false;
        return timing_.ticks_per_number == 1
                   ? value.term
                   : joined("/", {value.term, constant(timing_.ticks_per_number)});
    }
    any(value);
    if (value.strings && !flow_[*value.strings].column.why_text.empty()) {
        throw Failure(Cause::data, "{}", flow_[*value.strings].column.why_text);
    }
    value.place.refuse("this is text, where a number is needed");
}

Term Values::ticks(const Value& value) {
    plain = false;
    if (value.quoted) {
        const std::optional<WrittenTime> time = time_written(*value.quoted, timing_);
        if (!time) {
            value.place.refuse(fmt::format("'{}' is no column, nor a time such as 2031-05-14 or "
                                           "2031-05-14T08:30:00",
                                           *value.quoted));
        }
        return constant(time->ticks);
    }
    if (value.ticks) {
        return *value.ticks;
    }
    if (value.meaning == Meaning::text) {
        number(value); // which says why it is text
    }
    if (value.meaning != Meaning::time && !value.is_null()) {
        value.place.refuse("this is not a time; for a column that counts from 1970, name it with "
                           "--time and give --time-unit");
    }
    return value.term;
}

Term Values::code(const Value& value) {
    plain = false;
    if (value.meaning != Meaning::text && !value.is_null()) {
        value.place.refuse("this is not text; put a word in quotes");
    }
    return value.quoted ? constant(flow_.code_of(*value.quoted)) : value.term;
}

Term Values::any(const Value& value) {
    if (value.quoted) {
        refuse_name_({.leaf = *value.quoted, .place = value.place});
    }
    plain &= value.meaning == Meaning::number;
    return value.term;
}

Term Values::as(Meaning meaning, const Value& value) {
    return meaning == Meaning::number ? number(value)
           : meaning == Meaning::time ? ticks(value)
                                      : code(value);
}

Slot Values::stored(const Term& term, Meaning meaning) {
    if (term.name() != nullptr && flow_[std::stoul(*term.name())].column.meaning == meaning) {
        return std::stoul(*term.name());
    }
    return note_unit(flow_.add_formula(term, meaning, name, of_results), term);
}

Slot Values::presented(const Value& value) {
    const bool as_number = value.meaning == Meaning::time && (timing_.along || value.numbers);
    const Term term = as_number ? number(value) : any(value);
    const Meaning meaning = as_number ? Meaning::number : value.meaning;
    const Slot slot = stored(term, meaning);
    if (meaning == Meaning::text) {
        return flow_.add_derived(Kind::decode, {slot}, meaning);
    }
    const bool given = !flow_[slot].derivation && !flow_[slot].frame;
    return given ? note_unit(flow_.add_formula(term, meaning, name, of_results), term) : slot;
}

Term Values::joined(const std::string& symbol, std::vector<Term> operands) {
    Term term{symbol, std::move(operands)};
    if (!fits_interpreter(term)) {
        for (Term& operand : term.operands) {
            operand = operand.symbol.empty() ? operand : term_of(stored(operand));
        }
    }
    return term;
}

// A number makes numbers of times, and a time makes times of text.
Meaning Values::common_meaning(std::span<const Value> values) const {
    const auto has = [&](Meaning meaning) {
        return std::ranges::any_of(values, [=](const Value& value) {
            return value.meaning == meaning && !value.is_null();
        });
    };
    return has(Meaning::number) ? Meaning::number
           : has(Meaning::time) ? Meaning::time
           : has(Meaning::text) ? Meaning::text
                                : Meaning::number;
}

// Two spellings of one time are equal too.
Term Values::equal_text(const Value& a, const Value& b) {
    const auto ticks_if_any = [this](const Value& value) -> std::optional<Term> {
        if (value.strings && value.ticks) {
            return term_of(flow_.add_derived(Kind::try_time, {*value.strings}, Meaning::time));
        }
        const auto time = time_written(value.quoted.value_or(""), timing_);
        return time ? std::optional(constant(time->ticks)) : std::nullopt;
    };
    Term same = joined("==", {code(a), code(b)});
    const std::optional<Term> first = ticks_if_any(a);
    const std::optional<Term> second = ticks_if_any(b);
    if (!first || !second) {
        return same;
    }
    return joined("or", {same, joined("coalesce", {joined("==", {*first, *second}), Term{}})});
}

// For `in` too.
Value Values::compare(const std::string& symbol, const std::vector<Value>& operands) {
    const bool orders = !is_one_of(symbol, {"==", "!=", "in"});
    Meaning meaning = common_meaning(operands);
    if (meaning == Meaning::text && std::ranges::all_of(operands, [](const Value& value) {
            return value.quoted.has_value();
        })) {
        any(operands[0]);
    }
    meaning = orders && meaning == Meaning::text ? Meaning::time : meaning;
    std::vector<std::string> words;
    for (const Value& value : std::span(operands).subspan(1)) {
        if (value.quoted && !time_written(*value.quoted, timing_)) {
            words.push_back(*value.quoted);
        }
    }
    if (meaning == Meaning::text && operands[0].strings && words.size() + 1 == operands.size()) {
        plain = false;
        const Term found = term_of(
            flow_.add_derived(Kind::test, {*operands[0].strings}, Meaning::number, "in", words));
        return {symbol == "!=" ? joined("not", {found}) : found};
    }
    const auto with = [&](const Value& other) {
        if (meaning == Meaning::text) {
            return equal_text(operands[0], other);
        }
        const Term left = as(meaning, operands[0]);
        const Term right = as(meaning, other);
        return joined(symbol == "in" ? "==" : symbol, {left, right});
    };
    Term all = with(operands[1]);
    for (const Value& other : std::span(operands).subspan(2)) {
        all = joined("or", {std::move(all), with(other)});
    }
    return {meaning == Meaning::text && symbol == "!=" ? joined("not", {all}) : all};
}

Value Values::test(const Term& call, const std::vector<Value>& operands) {
    any(operands[0]);
    if (!operands[0].strings || !operands[1].quoted) {
        call.place.refuse(fmt::format("{0} takes a column of text and a word in quotes, as in "
                                      "{0}(path, '/api')",
                                      call.symbol));
    }
    return of_slot(flow_.add_derived(Kind::test, {*operands[0].strings}, Meaning::number,
                                     call.symbol, {*operands[1].quoted}));
}

// if, coalesce, min and max.
Value Values::choose(const std::string& symbol, const std::vector<Value>& operands) {
    const std::span choices = std::span(operands).subspan(symbol == "if" ? 1 : 0);
    Meaning meaning = common_meaning(choices);
    meaning =
        meaning == Meaning::text && is_one_of(symbol, {"min", "max"}) ? Meaning::time : meaning;
    const auto chosen = [&](Meaning wanted) {
        Term term = as(wanted, choices[0]);
        for (const Value& choice : choices.subspan(1)) {
            std::vector pair{std::move(term), as(wanted, choice)};
            if (symbol == "if") {
                pair.insert(pair.begin(), number(operands[0]));
            }
            term = joined(symbol, std::move(pair));
        }
        return term;
    };
    Value value{chosen(meaning), meaning};
    if (meaning == Meaning::text && std::ranges::all_of(choices, [](const Value& choice) {
            return choice.ticks || choice.is_null();
        })) {
        value.ticks = chosen(Meaning::time);
    }
    return value;
}

// A product or a quotient may be the very conversion.
std::optional<std::string> Values::unit_of(const Term& term) const {
    if (term.name() != nullptr) {
        const auto found = units_.find(std::stoul(*term.name()));
        return found != units_.end() ? std::optional(found->second) : std::nullopt;
    }
    std::optional<std::string> unit;
    if (is_one_of(term.symbol,
                  {"+", "-", "abs", "min", "max", "if", "coalesce", "round", "floor", "ceil"})) {
        for (const Term& operand : std::span(term.operands).subspan(term.symbol == "if" ? 1 : 0)) {
            unit = unit ? unit : unit_of(operand);
        }
    }
    return unit;
}

Slot Values::note_unit(Slot slot, const Term& term) {
    if (const std::optional<std::string> unit = unit_of(term)) {
        units_[slot] = *unit;
    }
    return slot;
}

void Values::refuse_own_unit(const Value& value, std::string_view beside) const {
    if (const std::string column = unit_of(value.term).value_or(""); !column.empty()) {
        value.place.refuse(
            fmt::format("{} seconds, but the durations of '{}' count their own unit; divide them",
                        beside, column));
    }
}

Term Values::whole_ticks(const Value& seconds) {
    if (seconds.duration) {
        return constant(saturated(Calendar(timing_).nominal(*seconds.duration)));
    }
    const StreamColumn column = flow_[stored(seconds.term)].column;
    refuse_own_unit(seconds, "a time moves by");
    if (ops::is_float(column.type) || column.may_widen) {
        return term_of(flow_.add_derived(Kind::ticks, {stored(seconds.term)}, Meaning::number));
    }
    return joined("*", {seconds.term, constant(timing_.ticks_per_second)});
}

// A time and some seconds give a time, and the difference of two times is seconds.
std::optional<Value> Values::shift(const std::string& symbol, const Value& a, const Value& b) {
    const auto is_timed = [](const Value& value) { return value.meaning != Meaning::number; };
    const auto moves = [&](const Value& time, const Value& by) {
        return is_timed(time) && (by.duration || (!is_timed(by) && !time_counts));
    };
    if (symbol == "+" && moves(b, a)) {
        return shift(symbol, b, a);
    }
    if (moves(a, b)) {
        // Other text is more likely a damaged column of numbers.
        const Term from = a.meaning == Meaning::text && !b.duration ? number(a) : ticks(a);
        return Value{joined(symbol, {from, whole_ticks(b)}), Meaning::time};
    }
    if (symbol == "-" && is_timed(a) && is_timed(b)) {
        const Term seconds =
            joined("/", {joined("-", {ticks(a), ticks(b)}), constant(timing_.ticks_per_second)});
        if (duration_column_.empty()) {
            return Value{seconds};
        }
        return of_slot(units_.try_emplace(stored(seconds)).first->first);
    }
    return std::nullopt;
}

Value Values::apply(const Term& operation, const std::vector<Value>& operands) {
    const std::string& symbol = operation.symbol;
    const Function* const function = function_of(operation);
    if (std::ranges::any_of(operands, [&](const Value& of) { return unit_of(of.term) == ""; })) {
        for (const Value& operand : operands) {
            refuse_own_unit(operand, "a difference of times is");
        }
    }
    if (function != nullptr && function->family == Family::calendar) {
        return of_slot(flow_.add_derived(
            Kind::calendar, {stored(ticks(operands[0]), Meaning::time)}, Meaning::number, symbol));
    }
    if (function != nullptr && function->family == Family::text_test) {
        return test(operation, operands);
    }
    if (is_one_of(symbol, {"<", "<=", ">", ">=", "==", "!=", "in"})) {
        return compare(symbol, operands);
    }
    if (is_one_of(symbol, {"if", "coalesce", "min", "max"})) {
        return choose(symbol, operands);
    }
    if (operands.size() == 2 && is_one_of(symbol, {"+", "-"})) {
        if (const std::optional<Value> shifted = shift(symbol, operands[0], operands[1])) {
            return *shifted;
        }
    }
    std::vector<Term> terms;
    terms.reserve(operands.size());
    for (const Value& operand : operands) {
        terms.push_back(symbol == "is_missing" ? any(operand) : number(operand));
    }
    return {joined(symbol, std::move(terms))};
}

} // namespace windrow::engine
