#include "src/plan/expression/functions.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace windrow::engine {

std::span<const Function> functions() {
    using enum Family;
    static constexpr auto all = std::to_array<Function>({
        {"if", arithmetic, 3, 3},         {"min", arithmetic, 2, SIZE_MAX},
        {"max", arithmetic, 2, SIZE_MAX}, {"coalesce", arithmetic, 2, SIZE_MAX},
        {"is_missing", arithmetic, 1, 1}, {"abs", arithmetic, 1, 1},
        {"sign", arithmetic, 1, 1},       {"floor", arithmetic, 1, 1},
        {"ceil", arithmetic, 1, 1},       {"round", arithmetic, 1, 2},
        {"sqrt", arithmetic, 1, 1},       {"log", arithmetic, 1, 1},
        {"log10", arithmetic, 1, 1},      {"exp", arithmetic, 1, 1},
        {"sin", arithmetic, 1, 1},        {"cos", arithmetic, 1, 1},
        {"atan2", arithmetic, 2, 2},      {"year", calendar, 1, 1},
        {"month", calendar, 1, 1},        {"day", calendar, 1, 1},
        {"hour", calendar, 1, 1},         {"minute", calendar, 1, 1},
        {"weekday", calendar, 1, 1},      {"dayofyear", calendar, 1, 1},
        {"contains", text_test, 2, 2},    {"starts_with", text_test, 2, 2},
        {"ends_with", text_test, 2, 2},   {"lag", series, 1, 2},
        {"lead", series, 1, 2},           {"diff", series, 1, 2},
        {"interpolate", series, 1, 1},
    });
    return all;
}

const Function* function_of(const Term& term) {
    const auto found = std::ranges::find(functions(), term.symbol, &Function::name);
    const bool aggregates =
        (term.symbol == "min" || term.symbol == "max") && term.operands.size() < 2;
    return term.is_call && found != functions().end() && !aggregates ? &*found : nullptr;
}

void check_operand_count(const Term& call, std::size_t least, std::size_t most) {
    if (call.operands.size() < least || call.operands.size() > most) {
        call.place.refuse(fmt::format("{} takes {}{} argument{}", call.symbol, least,
                                      most == least      ? ""
                                      : most == SIZE_MAX ? " or more"
                                                         : fmt::format(" or {}", most),
                                      most != 1 ? "s" : ""),
                          "syntax error");
    }
}

} // namespace windrow::engine
