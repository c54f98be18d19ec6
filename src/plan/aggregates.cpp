#include "src/plan/aggregates.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <sstream>

#include <fmt/ranges.h>

#include "codelets/formula/functions.hpp"
#include "codelets/ops/listed.hpp"
#include "src/core/failure.hpp"
#include "src/plan/expression/functions.hpp"

namespace windrow::engine {
namespace {

// Returns whether it is a duration.
bool set_half_life(const Query& query, const std::string& text, ops::Parameters& parameters) {
    double length = 0;
    const char* const end = text.data() + text.size();
    const bool along = query.timing && query.timing->along;
    const bool timed = along || std::from_chars(text.data(), end, length).ptr != end;
    if (timed) {
        const Duration duration = parse_length("the half-life", text, along);
        if (!query.timing || duration.months != 0) {
            throw Failure(Cause::usage, "a half-life of {} {}", text,
                          query.timing ? "has no fixed length; give it in days"
                                       : "needs a time column");
        }
        const auto ticks = static_cast<double>(query.timing->ticks_per_second);
        length = static_cast<double>(duration.days * seconds_per_day) * ticks +
                 static_cast<double>(duration.nanoseconds) / (nanoseconds_per_second / ticks);
    }
    parameters.rate = 1 / length;
    if (!(parameters.rate > 0) || std::isinf(parameters.rate)) {
        throw Failure(Cause::usage, "the half-life must be above zero and finite, not {}", text);
    }
    for (int age = 0; age <= ops::run_length; ++age) {
        parameters.weights[age] = ops::scalar::halved(age * parameters.rate);
    }
    return timed;
}

void set_span(const std::string& text, ops::Parameters& parameters) {
    double span = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, span).ptr != end || !(span >= 1) || std::isinf(span)) {
        throw Failure(Cause::usage, "the span of ema is a number of rows, at least 1, not {}",
                      text);
    }
    parameters.alpha = 2 / (span + 1);
    parameters.rate = -ops::arithmetic::logarithm(1 - parameters.alpha) / std::numbers::ln2;
    const auto [stays, enters] = ops::scalar::Shares::of(parameters.rate, parameters.alpha, 1);
    parameters.weights[0] = stays;
    parameters.weights[1] = enters;
}

std::optional<codelets::Aggregate> find_named(const Query& query, const std::string& name,
                                              Type type) {
    for (const CustomAggregate& custom : query.custom) {
        if (custom.name == name && custom.domain == ops::Domain::integer && ops::is_float(type)) {
            throw Failure(Cause::usage, "the operator '{}' takes integers, not {}", name,
                          name_of(type));
        }
        if (custom.name == name) {
            return custom.aggregate;
        }
    }
    return codelets::find_aggregate(name == "rows" ? "count" : name,
                                    ops::is_float(type) ? ops::Domain::real : ops::Domain::integer,
                                    query.precise);
}

CallShape shape_of(const codelets::Aggregate& aggregate) {
    using enum ops::Takes;
    const ops::Takes takes = aggregate.takes;
    const bool length = takes == half_life || takes == span || takes == column_and_half_life;
    return {takes == column || takes == column_and_half_life || aggregate.signature.paired,
            static_cast<std::size_t>(length ? 1 : aggregate.signature.numbers)};
}

std::string usage_of(const std::string& name, const codelets::Aggregate& aggregate) {
    const auto [partner, numbers] = shape_of(aggregate);
    if (aggregate.signature.numbers > 0) {
        return fmt::format("needs {}{} number{}, each after a colon",
                           partner ? "a column and " : "", numbers, numbers > 1 ? "s" : "");
    }
    return partner && numbers > 0 ? "needs a column and a half-life, as in " + name + ":COLUMN:20"
           : partner              ? "needs a second column, as in " + name + ":COLUMN"
           : aggregate.takes == ops::Takes::span ? "needs a span, as in ema:20"
           : numbers > 0 ? fmt::format("needs a half-life, as in {0}:20 or {0}:5min", name)
                         : "takes no argument";
}

// A duration counts as its seconds.
double number_in(std::string_view text) {
    double number = 0;
    if (!text.empty() && std::from_chars(text.begin(), text.end(), number).ptr == text.end()) {
        return number;
    }
    const Duration length = parse_duration("an operator's number", text);
    if (length.months != 0) {
        throw Failure(Cause::usage, "months and years have no fixed length; give this in days");
    }
    return static_cast<double>(length.days * seconds_per_day) +
           static_cast<double>(length.nanoseconds) / nanoseconds_per_second;
}

void configure_custom(const Query& query, const std::string& name, Named& named) {
    const ops::Signature& signature = named.aggregate.signature;
    named.follows_time = signature.timed;
    if (signature.timed && !query.timing) {
        throw Failure(Cause::usage, "the operator '{}' needs a time column", name);
    }
    if (signature.configure == nullptr) {
        return;
    }
    ops::Call call;
    call.ticks_per_second = query.timing ? static_cast<double>(query.timing->ticks_per_second) : 0;
    std::istringstream numbers(named.length);
    for (double& number : std::span(call.numbers, signature.numbers)) {
        std::string text;
        std::getline(numbers, text, ':');
        number = number_in(text);
    }
    if (const char* const reason = signature.configure(named.aggregate.parameters, call)) {
        throw Failure(Cause::usage, "the operator '{}' refuses this: {}", name, reason);
    }
}

std::vector<std::string> plain_aggregate_names(const Query& query) {
    std::vector<std::string> names = codelets::aggregate_names();
    for (std::string& name : names) {
        name.resize(std::min(name.find(':'), name.size()));
    }
    std::ranges::transform(query.custom, std::back_inserter(names), &CustomAggregate::name);
    return names;
}

} // namespace

Named look_up(const Query& query, const std::string& text, Type type) {
    const std::size_t colon = text.find(':');
    const std::string name = text.substr(0, colon);
    const std::optional<codelets::Aggregate> found = find_named(query, name, type);
    if (!found) {
        throw Failure(Cause::usage, "unknown aggregate '{}'; choose from {}{}{}", name,
                      fmt::join(codelets::aggregate_names(), ", "),
                      name.starts_with('p') ? ", where NN is from 0 to 100, with up to 7 decimals"
                                            : "",
                      suggestion(name, plain_aggregate_names(query)));
    }
    Named named{*found};
    const auto [partner, numbers] = shape_of(*found);
    // A column's name may have colons too, so the numbers are counted from the end.
    std::size_t end = text.size();
    for (std::size_t i = 0; i < numbers && end != std::string::npos; ++i) {
        end = text.rfind(':', end - 1);
    }
    if (end == std::string::npos || (numbers > 0 && text.ends_with(':')) ||
        (partner ? end <= name.size() + 1 : end != name.size())) {
        throw Failure(Cause::usage, "the aggregate '{}' {}", name, usage_of(name, *found));
    }
    named.partner = partner ? std::optional(text.substr(colon + 1, end - colon - 1)) : std::nullopt;
    named.length = numbers > 0 ? text.substr(end + 1) : "";
    ops::Parameters& parameters = named.aggregate.parameters;
    parameters.bias = ops::is_unsigned(type) ? ops::sign_bit : 0;
    parameters.ddof = static_cast<double>(query.ddof);
    if (found->takes == ops::Takes::nothing) {
        configure_custom(query, name, named);
    } else if (found->takes == ops::Takes::span) {
        set_span(named.length, parameters);
    } else if (numbers > 0) {
        named.follows_time = set_half_life(query, named.length, parameters);
    } else if (found->takes == ops::Takes::seconds) {
        named.follows_time = query.timing.has_value();
        parameters.rate = query.timing ? static_cast<double>(query.timing->ticks_per_second) : 1;
    }
    return named;
}

CallShape check_call(const Query& query, const Term& call) {
    const std::optional<codelets::Aggregate> found = find_named(query, call.symbol, Type::i64);
    if (!found) {
        std::vector<std::string> names = plain_aggregate_names(query);
        for (const Function& function : functions()) {
            names.emplace_back(function.name);
        }
        call.place.refuse(
            fmt::format("unknown function '{}'{}", call.symbol, suggestion(call.symbol, names)),
            "syntax error");
    }
    const CallShape shape = shape_of(*found);
    const std::size_t count = call.symbol == "rows" ? 0 : (shape.partner ? 2 : 1) + shape.numbers;
    check_operand_count(call, call.symbol == "count" ? 0 : count, count);
    return shape;
}

bool takes_text(std::string_view aggregate) {
    constexpr std::array all{"count", "rows", "distinct", "first", "last", "min_by", "max_by"};
    return std::ranges::find(all, aggregate.substr(0, aggregate.find(':'))) != all.end();
}

std::string result_name(const std::string& column, const std::string& text, const Named& named) {
    std::string name = column + "_" + text.substr(0, text.find(':'));
    std::string numbers = named.length;
    std::ranges::replace(numbers, ':', '_');
    for (const std::string& argument : {named.partner.value_or(""), numbers}) {
        name += argument.empty() ? "" : "_" + argument;
    }
    return name;
}

Type result_type(const codelets::Aggregate& aggregate, Type values) {
    return aggregate.yields == ops::Yields::real    ? Type::f64
           : aggregate.yields == ops::Yields::index ? Type::i64
                                                    : ops::widened(values);
}

} // namespace windrow::engine
