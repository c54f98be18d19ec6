#include "src/plan/flow/flow.hpp"

#include <fmt/ranges.h>

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

constexpr std::size_t most_flow_columns = 200'000;

// Equal for formulas that are the same.
std::string spelling_of(const Term& term) {
    std::string text;
    for_each_term(term, [&](const Term& part) {
        const auto* const integer = std::get_if<std::int64_t>(&part.leaf);
        const auto* const real = std::get_if<double>(&part.leaf);
        text += !part.symbol.empty() ? fmt::format("{}({} ", part.symbol, part.operands.size())
                : integer != nullptr ? fmt::format("{} ", *integer)
                : real != nullptr    ? fmt::format("{:a} ", *real)
                                     : fmt::format("#{} ", *part.name());
    });
    return text;
}

} // namespace

std::string Frame::key() const {
    const Duration span = window.span.value_or(Duration{});
    return fmt::format("{}", std::array<std::int64_t, 13>{
                                 phase, min_count, until_value ? 1 : 0, at ? 1 : 0, rolls() ? 1 : 0,
                                 window.width, window.shift, static_cast<int>(window.anchor),
                                 static_cast<int>(window.closed), span.months, span.days,
                                 span.nanoseconds, span.endless});
}

Term term_of(Slot slot) { return {.leaf = std::to_string(slot)}; }

std::string aggregate_text(const FlowColumn& column, const std::string& partner) {
    return column.aggregate + (column.operands.size() > 1 ? ":" + partner : "") +
           (column.length.empty() ? "" : ":" + column.length);
}

Slot Flow::add(const std::string& key, FlowColumn column) {
    const auto [entry, is_new] = known_.try_emplace(key, columns_.size());
    if (is_new) {
        if (columns_.size() == most_flow_columns) {
            throw Failure(Cause::usage,
                          "the query computes more than {} columns, which is the limit",
                          most_flow_columns);
        }
        bool may_widen = column.column.may_widen;
        for (const Slot input : column.inputs()) {
            column.depth = std::max(column.depth, columns_[input].depth + (column.frame ? 1 : 0));
            may_widen |= columns_[input].column.may_widen;
        }
        column.column.may_widen = may_widen && !ops::is_float(column.column.type);
        columns_.push_back(std::move(column));
    }
    return entry->second;
}

Slot Flow::add_given(StreamColumn column, Phase phase, std::size_t position) {
    return add(fmt::format("given {} {}", int{phase}, position),
               {.column = std::move(column), .phase = phase, .position = position});
}

Slot Flow::add_formula(const Term& term, Meaning meaning, const std::string& name,
                       bool of_results) {
    Derivation derivation{.definition = {name, term}};
    collect_columns(term, derivation.words);
    std::vector<Array> types;
    for (const std::string& word : derivation.words) {
        types.push_back(
            {columns_[derivation.inputs.emplace_back(std::stoul(word))].column.type, {}, {}});
    }
    const Type type = ops::type_of(
        formula_over({&derivation.definition, 1}, derivation.words, types, 0, &derivation.can_fault)
            .domain);
    return add(
        fmt::format("formula {} {} {}", of_results, static_cast<int>(meaning), spelling_of(term)),
        {.column = {.name = name, .type = type, .meaning = meaning},
         .derivation = std::move(derivation)});
}

Slot Flow::add_derived(Derivation::Kind kind, std::vector<Slot> inputs, Meaning meaning,
                       const std::string& symbol, std::vector<std::string> words) {
    using enum Derivation::Kind;
    const std::string name = inputs.empty() ? "row" : columns_[inputs[0]].column.name;
    // Text does not pass through a table, so whatever reads it does so at once.
    const std::optional<Phase> phase = kind == row_number ? before_first
                                       : kind == decode || kind == calendar || kind == ticks
                                           ? std::optional<Phase>()
                                           : columns_[inputs[0]].phase;
    const std::string key =
        fmt::format("derived {} {} {} {}", static_cast<int>(kind), inputs, symbol, words);
    return add(
        key, {.column = {.name = name,
                         .type = meaning == Meaning::text ? Type::u32 : Type::i64,
                         .meaning = meaning},
              .phase = phase,
              .derivation = Derivation{
                  kind, {name, {symbol}}, std::move(words), std::move(inputs), 0, kind == ticks}});
}

Slot Flow::add_aggregate(const std::string& name, std::vector<Slot> operands,
                         const std::string& length, const Frame& frame) {
    const StreamColumn values = columns_[operands[0]].column;
    const std::string key =
        fmt::format("aggregate {} {} {} {}", name, operands, length, frame.key());
    FlowColumn added{.phase = frame.rolls() ? frame.phase : before_second,
                     .frame = frame,
                     .aggregate = name,
                     .length = length,
                     .operands = std::move(operands)};
    const codelets::Aggregate aggregate =
        look_up(query_, aggregate_text(added, "x"), values.type).aggregate;
    added.column = {.name = values.name,
                    .type = result_type(aggregate, values.type),
                    .meaning =
                        aggregate.yields == ops::Yields::input ? values.meaning : Meaning::number};
    added.counts = aggregate.offer == ops::count_offer;
    return add(key, std::move(added));
}

std::int64_t Flow::code_of(const std::string& text) {
    const auto code = std::ranges::find(texts_, text) - texts_.begin();
    texts_.insert(texts_.end(), code == std::ssize(texts_) ? 1 : 0, text);
    return code;
}

} // namespace windrow::engine
