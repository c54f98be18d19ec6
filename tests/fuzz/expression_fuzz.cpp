// Any text is refused with a usage error, or else compiles and runs within its stack.
//
// Instrument: src/plan/expression/syntax.cpp src/plan/expression/compiler.cpp
// Instrument: src/plan/flow/lowering.cpp src/plan/flow/values.cpp src/plan/flow/sections.cpp
// Instrument: codelets/formula/formula_cpu.cpp
#include <array>
#include <cmath>

#include "codelets/formula/formula.hpp"
#include "src/plan/expression/compiler.hpp"
#include "src/plan/plan.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace windrow::fuzzing {
namespace {

constexpr std::int64_t rows = 6;
constexpr std::array<std::int64_t, rows> integers{0, -1, 7, INT64_MIN, INT64_MAX, 1 << 30};
constexpr std::array<double, rows> reals{NAN, -0.0, HUGE_VAL, 5e-324, -1e308, 0.5};

// As the results of a rolling window, and as what follows buckets.
void bind_whole_query(std::string_view text) {
    const engine::Columns columns{
        {"a", Type::i64}, {"b", Type::f64}, {"s", Type::u32, false, false, engine::Meaning::text}};
    engine::Query rolling{
        .window = {engine::Shape::rolling, 3}, .timing = engine::Timing{}, .time = "t"};
    rolling.definitions = engine::parse_definitions(text);
    engine::Query buckets{.window = {engine::Shape::bucket, 3, 3},
                          .then = rolling.definitions,
                          .definitions = engine::parse_definitions("a = sum(a); s = last(s)")};
    for (const engine::Query& query : {rolling, buckets}) {
        try {
            require(!engine::bind_query(query, columns)->results.empty(), "a plan has results");
        } catch (const Failure& failure) {
            require(failure.cause() == Cause::usage, "a bad query is bad usage");
        }
    }
}

void fuzz(std::string_view text) {
    ops::Formula formula;
    formula.rows = {0, rows};
    formula.inputs[0] = {integers.data(), nullptr, formula.rows, ops::Type::i64};
    formula.inputs[1] = {reals.data(), nullptr, formula.rows, ops::Type::f64};
    const auto bind = [](const std::string& name) {
        return engine::Bound{name[0] & 1, (name[0] & 1) != 0};
    };
    try {
        bind_whole_query(text);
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
