#include "src/io/text/column_plans.hpp"

#include <cmath>

#include "src/io/text/number_spelling.hpp"

namespace windrow::io {

TimeStyle time_style(const ColumnCells& sample, const TextOptions& options,
                     std::optional<std::int64_t> unit) {
    constexpr double reach_of_nanoseconds = 9.2e9; // in seconds from 1970
    std::optional<Origin> origin;
    bool clocks = false;
    bool far = false;
    for (std::int64_t row = 0; row < sample.rows; ++row) {
        const std::string_view cell = sample.bare(row);
        const NumberReadings number(unit && !options.time_format ? cell : "");
        double count = 0;
        if (number.any() && parse_number(number.point.value_or(number.comma.value_or("")), count)) {
            origin = origin.value_or(Origin::epoch);
            clocks = true;
            far |= std::abs(count) > reach_of_nanoseconds * static_cast<double>(unit.value_or(1));
        } else if (const auto time = time_in(cell, options)) {
            origin = origin.value_or(time->has_offset ? Origin::offset : Origin::wall);
            clocks |= time->has_clock;
            far |= time->year < 1678 || time->year > 2261;
        }
    }
    const std::int64_t fitting = far || (origin && !clocks) ? 1'000'000 : nanoseconds_per_second;
    // A count may have a fraction, so its unit is not its resolution.
    return {origin == Origin::epoch ? std::max(fitting, unit.value_or(1)) : unit.value_or(fitting),
            origin.value_or(Origin::wall)};
}

ColumnPlan::Form typed_form(const ColumnCells& sample, const TextOptions& options, bool numeric) {
    bool times = false;
    for (std::int64_t row = 0; row < sample.rows; ++row) {
        const std::string_view cell = sample.bare(row);
        // 007 is a code.
        if (numeric && cell.size() > 1 && cell[0] == '0' && is_digit(cell[1])) {
            return ColumnPlan::Form::text;
        }
        // And 1.2.30 may be a version.
        const std::optional<SpelledTime> time = times ? std::nullopt : time_in(cell, options);
        times = times || (time && !(time->dotted && time->short_year && !time->has_clock));
    }
    return numeric ? ColumnPlan::Form::number
           : times ? ColumnPlan::Form::time
                   : ColumnPlan::Form::text;
}

} // namespace windrow::io
