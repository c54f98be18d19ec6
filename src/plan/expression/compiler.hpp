// Gives an expression its types, and turns it into instructions.
#pragma once

#include <functional>
#include <span>

#include "codelets/formula/program.hpp"
#include "src/core/failure.hpp"
#include "src/plan/expression/syntax.hpp"

namespace windrow::engine {

// A column, as an input of a program.
struct Bound {
    int input;
    bool is_real;
};

struct Compiled {
    ops::Span code;
    ops::Domain domain;
    bool can_fault; // it has integer arithmetic
};

// Appends the code of the last of `definitions` to `program`. Its names stand for the definitions
// before it, or else for what `bind` makes of them. Throws a usage Failure beyond a limit.
Compiled compile(std::span<const Definition> definitions,
                 const std::function<Bound(const std::string&)>& bind, ops::Program& program);

// Says what went wrong in a row that is `place`, such as "row 5".
Failure fault_failure(std::uint64_t fault, const std::string& name, const std::string& place);

} // namespace windrow::engine
