// What the name of an aggregate, with its arguments, means.
#pragma once

#include "src/plan/query.hpp"
#include "src/runtime/array.hpp"

namespace windrow::engine {

struct Named {
    codelets::Aggregate aggregate;
    std::optional<std::string> partner = {}; // the second column
    std::string length = {}; // a half-life, a span or other numbers, as written, between colons
    bool follows_time = false;
};

// For `text` such as mean, p99.9 or corr:x, on values of `type`. Throws a usage Failure.
Named look_up(const Query& query, const std::string& text, Type type);

// What follows the first operand of a call of an aggregate.
struct CallShape {
    bool partner;
    std::size_t numbers;
};
// Throws a usage Failure unless it is such a call, with the right number of operands.
CallShape check_call(const Query& query, const Term& call);

// Whether an aggregate works on text and times, as well as on numbers.
bool takes_text(std::string_view aggregate);

// As in price_corr_size.
std::string result_name(const std::string& column, const std::string& text, const Named& named);
Type result_type(const codelets::Aggregate& aggregate, Type values);

} // namespace windrow::engine
