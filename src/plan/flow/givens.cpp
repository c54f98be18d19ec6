#include "src/plan/flow/givens.hpp"

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

using Kind = Derivation::Kind;

StreamColumn time_column(const std::string& name) {
    return {.name = name, .type = Type::i64, .meaning = Meaning::time};
}

// Whether equal keys of two columns are stored alike.
bool are_alike(const StreamColumn& a, const StreamColumn& b) {
    const auto stored = [](Type type) { return ops::is_float(type) ? type : ops::widened(type); };
    return a.meaning == b.meaning && stored(a.type) == stored(b.type) &&
           a.ticks_per_second == b.ticks_per_second && !a.may_widen && !b.may_widen;
}

} // namespace

void Givens::add_inputs(const Columns& columns) {
    std::size_t& position = flow_.width;
    for (const StreamColumn& column : columns) {
        names_.inputs[column.name] =
            values_.of_given(flow_.add_given(column, before_first, position++));
    }
    for (std::size_t k = 0, given = 0; k < query_.keys; ++k) {
        if (k >= query_.by.size() || !query_.computes(query_.by[k])) {
            const StreamColumn key = given < surroundings_.keys.size()
                                         ? surroundings_.keys[given++]
                                         : StreamColumn{"key", Type::i64};
            given_keys_[k] = flow_.add_given(key, before_first, position++);
        }
    }
    if (query_.timing) {
        values_.plain &= !surroundings_.position;
        const Slot time = add_time(query_.time, surroundings_, before_first, position++);
        name_time(query_.time, flow_.orders[0].time.emplace(time), names_.inputs);
    }
}

// In the query's ticks.
Slot Givens::add_time(const std::string& name, const Surroundings& of, Phase phase,
                      std::size_t position) {
    if (of.position) {
        return flow_.add_derived(
            Kind::ticks, {flow_.add_given({name, *of.position}, phase, position)}, Meaning::time);
    }
    const Slot given = flow_.add_given(time_column(name), phase, position);
    const std::int64_t factor =
        of.ticks_per_second != 0 ? query_.clock().ticks_per_second / of.ticks_per_second : 1;
    return factor == 1 ? given
                       : flow_.add_derived(Kind::refine, {given}, Meaning::time, "",
                                           {std::to_string(factor)});
}

void Givens::name_time(const std::string& name, Slot time, Names::Table& among) {
    Value value = values_.of_slot(time);
    const auto written = among.find(name);
    if (written != among.end() && written->second.meaning == Meaning::number) {
        value.numbers = values_.stored(written->second.term);
        values_.time_counts = true;
    }
    among.insert_or_assign(name, value);
    among.erase("");
}

Slot Givens::row_numbers() { return flow_.add_derived(Kind::row_number, {}, Meaning::number); }

Slot Givens::without_window(Slot slot, const Place& place, std::string_view what) {
    if (flow_[slot].depth > 0) {
        place.refuse(fmt::format(
            "{} comes before all windows, so it can have no window, aggregate or lag", what));
    }
    values_.plain = false;
    return slot;
}

Slot Givens::key(std::size_t k) {
    if (given_keys_.contains(k)) {
        return given_keys_[k];
    }
    values_.name = query_.by[k];
    const Value& value = names_.inputs.at(query_.by[k]);
    return without_window(values_.stored(values_.any(value), value.meaning), value.place, "a key");
}

void Givens::add_key(std::size_t k) {
    const bool rolls = names_.per_row();
    const Slot slot = flow_.orders[0].keys.emplace_back(key(k));
    const bool given = given_keys_.contains(k);
    StreamColumn column = flow_[slot].column;
    const bool has_strings = given && column.meaning == Meaning::text;
    column.type = has_strings ? column.type : ops::widened(column.type);
    const Slot own = rolls ? slot : flow_.add_given(column, before_second, k);
    const Value value = given ? values_.of_given(own) : values_.of_slot(own);
    flow_.orders[1].keys.push_back(has_strings && rolls ? values_.stored(value.term, value.meaning)
                                                        : own);
    const Slot shown = given || value.meaning != Meaning::text ? own : values_.presented(value);
    if (!rolls) {
        flow_.labels.push_back(shown);
        names_.labels[column.name] = names_.labels[k < query_.by.size() ? query_.by[k] : ""] =
            value;
    } else if (!given) {
        flow_.results.emplace_back(query_.by[k], values_.presented(value));
    }
}

void Givens::add_bucket_bounds() {
    const bool timed = query_.window.over_time();
    for (const char* const name : {"start", "end"}) {
        const Slot slot = flow_.add_given(timed ? time_column(name) : StreamColumn{name, Type::i64},
                                          before_second, flow_.labels.size());
        const Value& value = names_.labels[name] = values_.of_slot(slot);
        flow_.labels.push_back(
            timed && surroundings_.position
                ? flow_.add_formula(values_.number(value), Meaning::number, name, true)
                : slot);
        flow_.orders[1].time = timed ? flow_.orders[1].time.value_or(slot) : std::optional<Slot>();
    }
}

void Givens::add_labels() {
    if (at_ != nullptr) {
        return add_other_table();
    }
    for (std::size_t k = 0; k < query_.keys; ++k) {
        add_key(k);
    }
    if (names_.per_row()) {
        flow_.orders[1].time = flow_.orders[0].time;
        flow_.labels = {query_.where && !query_.numbered
                            ? row_numbers()
                            : flow_.add_given({"row", Type::i64}, before_second, 0)};
    } else if (query_.window.shape == Shape::bucket) {
        add_bucket_bounds();
    }
}

// Its columns are given twice: on their way to the first table, and beside its results.
void Givens::add_other_table() {
    const Columns& keys = at_->surroundings.keys;
    if (keys.size() != query_.keys) {
        throw Failure(Cause::usage, "the input has {} keys, and the other table {}", query_.keys,
                      keys.size());
    }
    flow_.labels = {flow_.add_given({"row", Type::i64}, before_second, 0)};
    std::size_t& position = flow_.at_width;
    const auto beside_results = [&](const StreamColumn& column) {
        return flow_.add_given(column, before_second, ++position);
    };
    for (const StreamColumn& column : at_->columns) {
        names_.labels[column.name] = values_.of_given(beside_results(column));
    }
    for (std::size_t k = 0; k < keys.size(); ++k) {
        match_key(k, flow_.add_given(keys[k], of_other, position));
        const Slot own = beside_results(keys[k]);
        const bool text = keys[k].meaning == Meaning::text;
        flow_.orders[1].keys.push_back(
            text ? values_.stored(values_.of_given(own).term, Meaning::text) : own);
    }
    flow_.at_order.time = add_time(at_->time, at_->surroundings, of_other, position);
    const Slot time = add_time(at_->time, at_->surroundings, before_second, ++position);
    name_time(at_->time, flow_.orders[1].time.emplace(time), names_.labels);
    for (const std::string& name : query_.at_columns()) {
        const auto own = name.starts_with(at_prefix)
                             ? names_.labels.find(name.substr(at_prefix.size()))
                             : names_.labels.end();
        if (own != names_.labels.end()) {
            names_.labels.try_emplace(name, own->second);
        }
    }
}

// Keys that can be stored in two ways meet as text.
void Givens::match_key(std::size_t k, Slot other) {
    Slot own = key(k);
    if (!given_keys_.contains(k) && flow_[own].column.meaning == Meaning::text) {
        own = values_.presented(values_.of_slot(own));
    }
    const std::array columns{flow_[own].column, flow_[other].column};
    const auto has = [&](Meaning meaning) {
        return std::ranges::count(columns, meaning, &StreamColumn::meaning) > 0;
    };
    if (has(Meaning::time) && has(Meaning::number)) {
        throw Failure(Cause::usage, "of the keys '{}' and '{}', one is times and the other numbers",
                      columns[0].name, columns[1].name);
    }
    const bool alike = are_alike(columns[0], columns[1]) && !has(Meaning::text);
    const char* const spelling = has(Meaning::time)     ? "time"
                                 : has(Meaning::number) ? "number"
                                                        : "text";
    const auto matched = [&](Slot slot) {
        const std::int64_t ticks = flow_[slot].column.ticks_per_second;
        return alike ? slot
                     : flow_.add_derived(
                           Kind::spell, {slot}, Meaning::text, spelling,
                           {std::to_string(ticks != 0 ? ticks : query_.clock().ticks_per_second)});
    };
    flow_.orders[0].keys.push_back(matched(own));
    flow_.at_order.keys.push_back(matched(other));
}

} // namespace windrow::engine
