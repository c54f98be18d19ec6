// Expressions, as they are written.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "src/plan/duration.hpp"
#include "src/plan/expression/place.hpp"

namespace windrow::engine {

constexpr int max_nesting = 64;

enum class Anchor { trailing, centred, forward };
enum class Closed { right, left, both, neither };

// What follows the word `over`.
struct Over {
    std::string width;
    Anchor anchor = Anchor::trailing;
    Closed closed = Closed::right;
    std::optional<std::int64_t> min_count = {};
};

// An operator or a call with its operands, or else a leaf: a number, a name or a duration.
struct Term {
    std::string symbol = {}; // such as "+", "not", "over" or "sqrt"; empty for a leaf
    std::vector<Term> operands = {};
    std::variant<std::int64_t, double, std::string, Duration, Over> leaf = {};
    Place place = {};
    bool is_call = false;
    bool may_be_text = false; // a name between ' or "

    const std::string* name() const { return std::get_if<std::string>(&leaf); }
};

struct Definition {
    std::string name = {};
    Term term = {};
};

// NAME=EXPRESSION, or several between semicolons. Throws a usage Failure that points at the fault.
std::vector<Definition> parse_definitions(std::string_view text);
// Whether text that may be a list of aggregates, such as mean,corr:a=b, holds definitions instead.
inline bool holds_definitions(std::string_view text) { return text.find('=') < text.find(':'); }
// As parse_definitions, for one expression without a name.
Term parse_expression(std::string_view text);

// Passes `term` and all inside it to `visit`.
void for_each_term(const Term& term, const std::function<void(const Term&)>& visit);
// Adds the names in `term` to `names`, unless they are there.
void collect_columns(const Term& term, std::vector<std::string>& names);

} // namespace windrow::engine
