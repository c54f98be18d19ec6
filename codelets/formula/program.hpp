// A compiled expression, and what a kernel needs to run it.
#pragma once

#include "../ops/job.hpp"

namespace windrow::ops {

// X(name) for every operation. arithmetic.hpp defines them, and relies on their order. Comparisons
// and logic give integers.
// clang-format off
#define WINDROW_UNARY_CODES(X) \
    X(to_real) X(known) X(absent) \
    X(negate) X(absolute) X(floor) X(sqrt) X(log) X(sign) X(log10) X(sin) X(cos) X(exp) \
    X(negate_integer) X(absolute_integer)
#define WINDROW_BINARY_CODES(X) \
    X(add) X(subtract) X(multiply) X(divide) X(quotient) X(remainder) \
    X(power) X(round) X(atan2) X(least) X(most) \
    X(below) X(at_most) X(same) X(differs) \
    X(add_integer) X(subtract_integer) X(multiply_integer) X(quotient_integer) \
    X(remainder_integer) X(least_integer) X(most_integer) \
    X(below_integer) X(at_most_integer) X(same_integer) X(differs_integer) \
    X(all) X(any) X(provided) X(otherwise) X(instead)
// clang-format on

enum class Code : std::uint8_t {
    load, // replaces the accumulator, after putting it on the stack unless this comes first
#define WINDROW_ENUMERATOR(name) name,
    WINDROW_UNARY_CODES(WINDROW_ENUMERATOR) WINDROW_BINARY_CODES(WINDROW_ENUMERATOR)
#undef WINDROW_ENUMERATOR
};

enum class Operand : std::uint8_t { none, stack, constant, real_input, integer_input };

// accumulator = code(accumulator, operand)
struct Instruction {
    Code code = Code::load;
    Operand operand = Operand::none;
    std::uint8_t index = 0; // of the constant or the input
    bool swapped = false;   // the operand is on the left
};

constexpr int max_inputs = 16;
constexpr int max_instructions = 255;
constexpr int max_constants = 64;
// The deeper side of each operation is computed first, so a slot more takes twice the instructions.
constexpr int max_stack = 7;

// The code of several expressions, one after another.
struct Program {
    Instruction code[max_instructions];
    std::uint64_t constants[max_constants] = {};
    int size = 0;
    int constant_count = 0;
};

// What keeps a row from having a value, as bits. An error counts only if it reaches the result.
enum Flaw : std::uint8_t {
    is_missing = 1,
    overflows = 2,
    divides_by_zero = 4,
    is_declined = 8, // an `if` whose condition is false, until its other branch is joined
};

// A fault is a row and its flaws, so that the least is the first.
constexpr int flaw_bits = 3;
constexpr std::uint64_t no_fault = ~std::uint64_t{0};

WINDROW_INLINE constexpr Type type_of(Domain domain) {
    return domain == Domain::real ? Type::f64 : Type::i64;
}

// One expression over some rows.
struct Formula {
    Program program;
    Span code;
    Domain domain = Domain::real; // of the result, which is f64 or i64
    Piece inputs[max_inputs];     // each has all of `rows`
    int input_count = 0;
    Span rows;
    std::uint64_t* first_fault = nullptr;
};

// Where a formula's results go. Element 0 is its first row. Without `valid`, missing is NaN.
struct Computed {
    std::uint64_t* values = nullptr;
    std::uint8_t* valid = nullptr;
};

} // namespace windrow::ops
