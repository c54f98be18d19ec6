// The functions of the language, apart from the aggregates.
#pragma once

#include "src/plan/expression/syntax.hpp"

namespace windrow::engine {

enum class Family {
    arithmetic, // the interpreter has it
    calendar,   // a field of a time
    text_test,
    series // it looks at other rows
};

struct Function {
    std::string_view name;
    Family family;
    std::size_t least_operands;
    std::size_t most_operands;
};

std::span<const Function> functions();

// Null for a leaf, an operator or an aggregate.
const Function* function_of(const Term& term);

// Throws unless a call has that many operands.
void check_operand_count(const Term& call, std::size_t least, std::size_t most);

} // namespace windrow::engine
