#include "src/plan/rowwise.hpp"

#include <fmt/ranges.h>

#include "src/plan/calendar.hpp"
#include "src/plan/expression/compiler.hpp"

namespace windrow::engine {

ops::Formula formula_over(std::span<const Definition> definitions,
                          std::span<const std::string> names, std::span<const Array> arrays,
                          std::int64_t rows, bool* can_fault) {
    ops::Formula formula;
    formula.rows = {0, rows};
    std::vector<std::size_t> used;
    const auto bind = [&](const std::string& name) {
        const auto known = names.first(arrays.size());
        const auto found = std::find(known.rbegin(), known.rend(), name);
        if (found == known.rend()) {
            throw Failure(Cause::usage, "'{}' uses '{}', which is none of {}",
                          definitions.back().name, name, fmt::join(known, ", "));
        }
        const auto column = static_cast<std::size_t>(known.rend() - found - 1);
        const auto input = static_cast<int>(std::ranges::find(used, column) - used.begin());
        if (input == ops::max_inputs) {
            throw Failure(Cause::usage, "'{}' uses more than {} columns, which is the limit",
                          definitions.back().name, ops::max_inputs);
        }
        const Array& array = arrays[column];
        if (input == formula.input_count) {
            used.push_back(column);
            formula.inputs[formula.input_count++] = {array.values.get(), array.validity(),
                                                     formula.rows, array.type};
        }
        return Bound{input, ops::is_float(array.type)};
    };
    const Compiled compiled = compile(definitions, bind, formula.program);
    formula.code = compiled.code;
    formula.domain = compiled.domain;
    if (can_fault != nullptr) {
        *can_fault = compiled.can_fault;
    }
    return formula;
}

std::optional<WrittenTime> time_written(std::string_view text, const Timing& timing) {
    if (text.find('-') != std::string_view("2031").size()) { // far sooner than a dozen formats
        return std::nullopt;
    }
    constexpr std::array formats{"%E4Y-%m-%dT%H:%M:%E*S", "%E4Y-%m-%d %H:%M:%E*S", "%E4Y-%m-%d",
                                 "%E4Y-%m-%dT%H:%M",      "%E4Y-%m-%d %H:%M",      "%E4Y-%m"};
    for (const bool offset : {false, true}) {
        for (const std::string format : formats) {
            cctz::time_point<std::chrono::duration<long double, std::nano>> time;
            if (cctz::parse(offset ? format + "%Ez" : format, std::string(text),
                            cctz::utc_time_zone(), &time)) {
                const WideTicks ticks = static_cast<WideTicks>(time.time_since_epoch().count()) /
                                        (nanoseconds_per_second / timing.ticks_per_second);
                return WrittenTime{saturated(offset ? ticks : Calendar(timing).instant_of(ticks)),
                                   text.find(':') != text.npos ? std::optional(offset)
                                                               : std::nullopt};
            }
        }
    }
    return std::nullopt;
}

} // namespace windrow::engine
