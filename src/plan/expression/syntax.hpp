// The expressions of -e and --then, as they are written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace windrow::engine {

constexpr int max_nesting = 64;

// An operator or function with its operands, a number, or a column.
struct Term {
    std::string symbol; // such as "+", "not" or "sqrt"; empty for the other two
    std::vector<Term> operands = {};
    std::variant<std::int64_t, double, std::string> leaf = {};
};

struct Definition {
    std::string name;
    Term term;
};

// NAME=EXPRESSION, or several between semicolons. Throws a usage Failure that points at the fault.
std::vector<Definition> parse_definitions(std::string_view text);

// Adds the columns that `term` names to `names`, unless they are there.
void collect_columns(const Term& term, std::vector<std::string>& names);

} // namespace windrow::engine
