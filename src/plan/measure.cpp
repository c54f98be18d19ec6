#include "src/plan/measure.hpp"

#include <algorithm>

#include "src/core/failure.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {
namespace {

std::size_t find_column(const Columns& columns, const std::string& name) {
    const auto found =
        std::find_if(columns.begin(), columns.end(),
                     [&](const StreamColumn& column) { return column.name == name; });
    if (found == columns.end()) {
        throw Failure(Cause::usage, "no input is named '{}'", name);
    }
    return found - columns.begin();
}

} // namespace

std::vector<std::size_t> measures_of(const Query& query, const Columns& columns) {
    std::vector<std::size_t> measures;
    for (std::size_t i = 0; i < columns.size() + query.expressions.size(); ++i) {
        if (i < columns.size()
                ? columns[i].aggregated
                : std::ranges::count(query.by, query.expressions[i - columns.size()].name) == 0) {
            measures.push_back(i);
        }
    }
    return measures;
}

Measure::Measure(const Query& query, const Columns& columns, std::size_t measure, std::size_t first,
                 Type least)
    : measure_(measure), first_(first),
      name_(measure < columns.size() ? columns[measure].name
                                     : query.expressions.at(measure - columns.size()).name),
      window_(query.window) {
    arguments_->min_count = static_cast<double>(query.least_values());
    if (measure < columns.size()) {
        operands_.push_back(name_);
        arguments_->operands[arguments_->operand_count++].input = input_for(measure);
    } else {
        add_operand(query, columns, name_, least);
    }
    const codelets::Operand& value = arguments_->operands[0];
    type_ = value.is_computed() ? ops::type_of(value.domain) : columns[measure].widened_to(least);

    std::optional<std::pair<codelets::Aggregate, std::size_t>> count;
    for (const std::string& text : std::span(query.aggregates).subspan(first)) {
        const Named named = look_up(query, text, type_);
        const codelets::Aggregate& aggregate = named.aggregate;
        if (!results_.empty() && !has_room(query, named)) {
            break;
        }
        results_.push_back({result_name(name_, text, named), result_type(aggregate, type_),
                            aggregate.offer == ops::count_offer});
        if (results_.back().counts) {
            count = {aggregate, results_.size() - 1};
            continue;
        }
        const int partner = named.partner ? add_operand(query, columns, *named.partner, least) : 0;
        add(aggregate, partner, named.follows_time ? add_operand(query, columns, "", least) : 0,
            results_.size() - 1);
    }

    // Every operator counts its values, so a count needs a pass of its own only when it is alone,
    // or the others count pairs.
    if (count) {
        const auto passes = std::span(arguments_->passes, arguments_->pass_count);
        const auto host =
            std::find_if(passes.begin(), passes.end(), [](const codelets::Pass& pass) {
                return pass.partner == 0 && pass.time == 0;
            });
        if (host != passes.end()) {
            count->first.op = host->op;
            count->first.parameters = host->parameters;
        }
        add(count->first, 0, 0, count->second);
    }
    arguments_->result_count = static_cast<int>(results_.size());
    // A constant has as many rows as any column.
    if (inputs_.empty() && !query.on_table()) {
        if (columns.empty()) {
            throw Failure(Cause::usage, "'{}' uses no column, so it has no rows", name_);
        }
        input_for(0);
    }
    arguments_->input_count = static_cast<int>(inputs_.size());
    operands_.clear();
}

Measure Measure::of_column(const Columns& columns, std::size_t column) const {
    Measure other = *this;
    other.measure_ = other.inputs_[0] = column;
    other.name_ = columns[column].name;
    for (ResultKind& result : other.results_) {
        result.name.replace(0, name_.size(), other.name_);
    }
    return other;
}

// For another aggregate. One pass is kept for a count. How much an expression needs depends on the
// types, so one can only be the first partner.
bool Measure::has_room(const Query& query, const Named& named) const {
    const auto is_new = [&](const std::string& name) {
        return std::find(operands_.begin() + 1, operands_.end(), name) == operands_.end();
    };
    const bool partner = named.partner && is_new(*named.partner);
    const std::size_t more = int{partner} + int{named.follows_time && is_new("")};
    return results_.size() < ops::max_outputs &&
           arguments_->pass_count + 1 < codelets::max_passes &&
           operands_.size() + more <= codelets::max_operands &&
           inputs_.size() + more <= ops::max_inputs &&
           !(partner && query.computes(*named.partner) && operands_.size() > 1);
}

int Measure::input_for(std::size_t column) {
    const auto place = std::find(inputs_.begin(), inputs_.end(), column) - inputs_.begin();
    if (place == ops::max_inputs) {
        throw Failure(Cause::usage,
                      "'{}' and its aggregates use more than {} columns, which is the limit", name_,
                      ops::max_inputs);
    }
    if (place == std::ssize(inputs_)) {
        inputs_.push_back(column);
    }
    return static_cast<int>(place);
}

// The first is the measure, and the others are partners. No name stands for the time.
int Measure::add_operand(const Query& query, const Columns& columns, const std::string& name,
                         Type least) {
    const bool partner = !operands_.empty();
    const auto known = std::find(operands_.begin() + (partner ? 1 : 0), operands_.end(), name);
    if (known != operands_.end()) {
        return static_cast<int>(known - operands_.begin());
    }
    operands_.push_back(name);
    codelets::Operand& operand = arguments_->operands[arguments_->operand_count++];
    const auto& expressions = query.expressions;
    const auto defined = std::find_if(expressions.begin(), expressions.end(),
                                      [&](const Definition& other) { return other.name == name; });
    if (defined == expressions.end()) {
        operand.input =
            input_for(partner && name.empty() ? columns.size() : find_column(columns, name));
        return arguments_->operand_count - 1;
    }
    const auto bind = [&](const std::string& wanted) {
        const std::size_t column = find_column(columns, wanted);
        // A partner ends up as a double anyway, and this way its code outlasts a change of type.
        const bool is_real = ops::is_float(columns[column].widened_to(partner ? Type::f64 : least));
        if (!is_real) {
            integer_inputs_.push_back(column);
        }
        return Bound{input_for(column), is_real};
    };
    const Compiled compiled =
        compile({expressions.begin(), defined + 1}, bind, arguments_->program);
    operand.code = compiled.code;
    operand.domain = compiled.domain;
    can_fault_ |= compiled.can_fault;
    return arguments_->operand_count - 1;
}

void Measure::add(const codelets::Aggregate& aggregate, int partner, int time, std::size_t result) {
    codelets::Pass* const end = arguments_->passes + arguments_->pass_count;
    codelets::Pass* const pass = std::find_if(arguments_->passes, end, [&](const auto& other) {
        return other.op.cpu.segments == aggregate.op.cpu.segments && other.partner == partner &&
               other.time == time && other.parameters.mode == aggregate.parameters.mode &&
               other.parameters.rate == aggregate.parameters.rate &&
               std::memcmp(other.parameters.user, aggregate.parameters.user,
                           sizeof other.parameters.user) == 0;
    });
    if (pass == end) {
        ++arguments_->pass_count;
        *pass = {aggregate.op, aggregate.parameters, partner, time, aggregate.fusable};
    }
    const bool real = results_[result].type == Type::f64;
    arguments_->finishes[result] = {static_cast<int>(pass - arguments_->passes), aggregate.offer};
    can_overflow_ |= aggregate.op.can_overflow && !real && !results_[result].counts;
}

bool Measure::suits(const std::function<Type(std::size_t)>& type_of) const {
    return (arguments_->operands[0].is_computed() || type_of(inputs_[0]) == type_) &&
           std::none_of(integer_inputs_.begin(), integer_inputs_.end(),
                        [&](std::size_t column) { return ops::is_float(type_of(column)); });
}

bool Measure::can_fail(std::int64_t rows) const {
    // Up to 2^32 values of 32 bits add up to no more than 64 bits hold.
    return can_fault_ ||
           (can_overflow_ && (ops::size_of(type_) == 8 || rows > (std::int64_t{1} << 32)));
}

} // namespace windrow::engine
