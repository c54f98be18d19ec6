#include "src/plan/aggregates.hpp"

#include <charconv>
#include <cmath>

#include <fmt/ranges.h>

#include "src/core/failure.hpp"

namespace windrow::engine {
namespace {

// Returns whether it is a duration.
bool set_half_life(const Query& query, const std::string& text, ops::Parameters& parameters) {
    double length = 0;
    const char* const end = text.data() + text.size();
    const bool timed = std::from_chars(text.data(), end, length).ptr != end;
    if (timed) {
        const Duration duration = parse_duration("the half-life of ewma", text);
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
        throw Failure(Cause::usage, "the half-life of ewma must be above zero and finite, not {}",
                      text);
    }
    return timed;
}

std::optional<codelets::Aggregate> find_custom(const Query& query, const std::string& name,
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
    return std::nullopt;
}

} // namespace

Named look_up(const Query& query, const std::string& text, Type type) {
    const std::size_t colon = text.find(':');
    const std::string name = text.substr(0, colon);
    std::optional<codelets::Aggregate> found = find_custom(query, name, type);
    if (!found) {
        found = codelets::find_aggregate(
            name, ops::is_float(type) ? ops::Domain::real : ops::Domain::integer, query.precise);
    }
    if (!found) {
        throw Failure(Cause::usage, "unknown aggregate '{}'; choose from {}{}", name,
                      fmt::join(codelets::aggregate_names(), ", "),
                      name.starts_with('p') ? ", where NN is from 0 to 100, with up to 7 decimals"
                                            : "");
    }
    Named named{*found, colon != std::string::npos ? text.substr(colon + 1) : ""};
    const ops::Takes takes = found->takes;
    if (takes == ops::Takes::nothing ? colon != std::string::npos : named.argument.empty()) {
        throw Failure(Cause::usage, "the aggregate '{}' {}", name,
                      takes == ops::Takes::nothing ? "takes no argument"
                      : takes == ops::Takes::column
                          ? "needs a second column, as in " + name + ":COLUMN"
                          : "needs a half-life, as in ewma:20 or ewma:5min");
    }
    ops::Parameters& parameters = named.aggregate.parameters;
    parameters.bias = ops::is_unsigned(type) ? ops::sign_bit : 0;
    parameters.ddof = static_cast<double>(query.ddof);
    named.follows_time =
        takes == ops::Takes::half_life && set_half_life(query, named.argument, parameters);
    return named;
}

} // namespace windrow::engine
