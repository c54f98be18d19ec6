// Any text is refused with a usage error, or else compiles and runs within its stack.
//
// Instrument: src/plan/expression/syntax.cpp src/plan/expression/compiler.cpp
// Instrument: codelets/formula/formula_cpu.cpp
#include <array>
#include <cmath>

#include "codelets/formula/formula.hpp"
#include "src/plan/expression/compiler.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace windrow::fuzzing {
namespace {

constexpr std::int64_t rows = 6;
constexpr std::array<std::int64_t, rows> integers{0, -1, 7, INT64_MIN, INT64_MAX, 1 << 30};
constexpr std::array<double, rows> reals{NAN, -0.0, HUGE_VAL, 5e-324, -1e308, 0.5};

void fuzz(std::string_view text) {
    ops::Formula formula;
    formula.rows = {0, rows};
    formula.inputs[0] = {integers.data(), nullptr, formula.rows, ops::Type::i64};
    formula.inputs[1] = {reals.data(), nullptr, formula.rows, ops::Type::f64};
    const auto bind = [](const std::string& name) {
        return engine::Bound{name[0] & 1, (name[0] & 1) != 0};
    };
    try {
        const engine::Compiled compiled =
            engine::compile(engine::parse_definitions(text), bind, formula.program);
        formula.code = compiled.code;
        formula.domain = compiled.domain;
        std::uint64_t fault = ops::no_fault;
        formula.first_fault = &fault;
        std::array<std::uint64_t, rows> values{};
        ops::compute_on_cpu(formula, {values.data(), nullptr});
        require(fault == ops::no_fault || compiled.can_fault, "only what can fault does");
    } catch (const Failure& failure) {
        require(failure.cause() == Cause::usage, "a bad expression is bad usage");
    }
}

} // namespace
} // namespace windrow::fuzzing

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    windrow::fuzzing::fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
}
