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

std::vector<Array> Derivation::inputs_among(std::span<const Array> columns,
                                            std::int64_t first) const {
    std::vector<Array> arrays;
    arrays.reserve(inputs.size());
    for (const std::size_t input : inputs) {
        arrays.push_back(columns[input].from(first));
    }
    return arrays;
}

std::optional<WrittenTime> time_written(std::string_view text, const Timing& timing) {
    if (text.find('-') != std::string_view("2031").size()) {
        return std::nullopt;
    }
    // The date has a fixed length, and the marks after it tell the rest of the form.
    constexpr std::size_t date = std::string_view("2031-05-14").size();
    const std::size_t zone = text.find_first_of("Zz+-", std::min(date, text.size()));
    const auto colons = std::ranges::count(text.substr(0, zone), ':');
    std::string format = std::ranges::count(text, '-') < 2 ? "%E4Y-%m" : "%E4Y-%m-%d";
    format += colons == 0 ? "" : text.find('T') != text.npos ? "T%H:%M" : " %H:%M";
    format.append(colons > 1 ? ":%E*S" : "").append(zone != text.npos ? "%Ez" : "");
    cctz::time_point<std::chrono::duration<long double, std::nano>> time;
    if (!cctz::parse(format, std::string(text), cctz::utc_time_zone(), &time)) {
        return std::nullopt;
    }
    const WideTicks ticks = static_cast<WideTicks>(time.time_since_epoch().count()) /
                            (nanoseconds_per_second / timing.ticks_per_second);
    return WrittenTime{saturated(zone != text.npos ? ticks : Calendar(timing).instant_of(ticks)),
                       colons > 0 ? std::optional(zone != text.npos) : std::nullopt};
}

} // namespace windrow::engine
