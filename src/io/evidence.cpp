#include "src/io/evidence.hpp"

#include <cmath>

#include "src/io/strings.hpp"
#include "src/io/text/number_spelling.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

// "-0" is a float: as an integer it would lose its sign.
ValueType type_of(std::string_view plain) {
    std::int64_t whole = 0;
    std::uint64_t huge = 0;
    if (parse_number(plain, whole) && (whole != 0 || plain[0] != '-')) {
        return {Type::i64, whole < 0};
    }
    return {parse_number(plain, huge) ? Type::u64 : Type::f64, false};
}

Weight weight_of(std::string_view cell, const SpelledNumber& number) {
    const std::size_t comma = cell.find(',');
    unsigned before = 0;
    unsigned after = 0;
    const bool list = comma != cell.npos && parse_number(cell.substr(0, comma), before) &&
                      parse_number(cell.substr(comma + 1), after) && cell[comma + 1] != '0' &&
                      before < after && after < before + 3;
    return !contains(number.plain, ".")                ? Weight::none
           : comma != cell.npos && contains(cell, ".") ? Weight::certain
           : list                                      ? Weight::list
                                                       : Weight::likely;
}

} // namespace

bool NumberEvidence::lose_as_numbers(char decimal) const {
    return decorated || (grouped && weight == Weight::none) || (decimal == 0 && !open.empty()) ||
           (long_integer && ops::is_float(type(decimal).type));
}

void NumberEvidence::see(std::string_view cell, const Notation& told, const TextOptions& options) {
    const char known = told.decimal != 0 ? told.decimal : mark;
    if (!word.empty() || cell.empty() || is_marked(cell, options.missing, known)) {
        return;
    }
    const std::string_view digits = cell.substr(cell[0] == '-' ? 1 : 0);
    const bool coded =
        digits.size() > 1 && (digits[0] == '+' || (digits[0] == '0' && is_digit(digits[1])));
    // The two usual cells: a short integer, and a fraction like those before.
    if (std::int64_t small = 0;
        unit.empty() && !coded && cell.size() < 16 && parse_number(cell, small) && cell != "-0") {
        any = true;
        whole |= small != 0;
        ungrouped |= digits.size() > 3;
        bare |= small != 0;
        types[0].negative |= small < 0;
        types[1].negative |= small < 0;
        return;
    }
    if (double real = 0; unit.empty() && !coded && weight >= Weight::likely &&
                         contains(cell, {&known, 1}) && parse_number(cell, real, known)) {
        return;
    }
    const SpelledNumber point = spelled_number(cell, '.');
    const SpelledNumber comma = spelled_number(cell, ',');
    const SpelledNumber& number = known == ',' || (known == 0 && !point) ? comma : point;
    const bool first_unit = unit.empty() && (!bare || is_currency(number.unit));
    if (!number || !number.suits(first_unit ? number.unit : unit)) {
        word = is_missing(cell)
                   ? ""
                   : fmt::format("'{}' {}", shown(cell), why_no_number(cell, known, unit));
        const auto foreign =
            std::ranges::count_if(cell, [](char c) { return is_letter(c) || (c & 0x80) != 0; });
        const bool has_digit = contains_any(cell, "0123456789");
        broken = is_utf8(cell) ? is_sheet_error(cell) || (foreign == 0 && !has_digit)
                               : has_digit && foreign <= 3;
        broken &= !word.empty();
        return;
    }
    any = true;
    types = {types[0].joined(type_of((point ? point : comma).plain)),
             types[1].joined(type_of((comma ? comma : point).plain))};
    const bool zero = number.plain == "0";
    if (!contains_any(cell, ".,")) {
        whole |= !zero;
    } else if (point && comma && known == 0) {
        open += contains_any(cell, open) ? "" : contains(cell, ".") ? "." : ",";
        padded |= point.plain.ends_with('0');
    } else {
        mark = &number == &point ? '.' : ',';
        weight = std::max(weight, weight_of(cell, number));
    }
    unit = number.unit.empty() ? unit : number.unit;
    bare |= number.unit.empty() && !zero;
    decorated |= coded || !number.unit.empty() || contains_any(cell, "(") || cell.ends_with('-');
    grouped |= number.grouped && !(point && comma && contains_any(cell, ".,"));
    long_integer |= number.plain.size() > 15 && !contains_any(number.plain, ".e");
}

void NumberEvidence::add(const NumberEvidence& later) {
    if (!word.empty()) {
        return;
    }
    types = {types[0].joined(later.types[0]), types[1].joined(later.types[1])};
    for (const char sign : later.open) {
        open.append(contains(open, {&sign, 1}) ? 0 : 1, sign);
    }
    using E = NumberEvidence;
    for (bool E::*flag : {&E::any, &E::padded, &E::whole, &E::ungrouped, &E::bare, &E::decorated,
                          &E::grouped, &E::long_integer, &E::broken, &E::may_be_words}) {
        this->*flag |= later.*flag;
    }
    decorated |= mark != 0 && later.mark != 0 && mark != later.mark;
    mark = mark != 0 ? mark : later.mark;
    weight = std::max(weight, later.weight);
    unit = unit.empty() ? later.unit : unit;
    word = later.word;
}

void TimeEvidence::see(std::string_view cell, const Request& told, const TextOptions& options) {
    constexpr double reach_of_nanoseconds = 9.2e9; // in seconds from 1970
    TimeEvidence own;
    const std::optional<std::int64_t> unit =
        told.notation.time_format ? std::nullopt : told.notation.time_unit;
    const auto count = unit ? number_in(cell, told.notation.decimal) : std::nullopt;
    if (count) {
        own.origin = Origin::epoch;
        own.has_clock = own.past_midnight = true;
        own.far = std::abs(*count) > reach_of_nanoseconds * static_cast<double>(unit.value_or(1));
    } else if (const auto time = time_in(cell, told, options)) {
        own.origin = time->has_offset ? Origin::offset : Origin::wall;
        own.offset = time->offset;
        own.only_ranges = -time->offset > time->second_of_day && !told.notation.time_format &&
                          std::ranges::count(cell, ':') == 2;
        own.has_clock = time->has_clock;
        own.has_colon = contains(cell, ":");
        own.past_midnight = time->second_of_day != 0 || time->nanosecond != 0;
        own.far = time->year < 1678 || time->year > 2261;
        own.fine = time->nanosecond % 1000 != 0;
        own.misfit = time->interval || (!time->unordered && !time->seconds({}));
        own.only_versions = time->dotted && time->short_year && !time->has_clock;
        own.unordered = time->unordered;
        own.dotted = time->dotted;
        for (std::size_t i = 0; time->unordered && i < dates.size(); ++i) {
            const std::optional<std::int64_t> seconds = time->seconds(static_cast<DateOrder>(i));
            const std::int64_t day = seconds.value_or(0) / seconds_per_day;
            own.dates.at(i) = {!seconds, day, day};
        }
        if (own.dates[0].ruled_out != own.dates[1].ruled_out) {
            own.shown = own.dates[1].ruled_out ? DateOrder::day_first : DateOrder::month_first;
        }
    } else {
        own.misfit = !is_missing(cell) && !is_marked(cell, options.missing, '.');
    }
    add(own);
}

void TimeEvidence::add(const TimeEvidence& later) {
    for (std::size_t i = 0; later.unordered && i < dates.size(); ++i) {
        const Dates& next = later.dates.at(i);
        Dates& own = dates.at(i);
        own = !unordered ? next
                         : Dates{own.ruled_out || next.ruled_out, own.first, next.last,
                                 own.travel + std::abs(next.first - own.last) + next.travel};
    }
    using E = TimeEvidence;
    for (bool E::*flag : {&E::has_clock, &E::has_colon, &E::past_midnight, &E::far, &E::fine,
                          &E::misfit, &E::unordered, &E::dotted}) {
        this->*flag |= later.*flag;
    }
    misfit |= origin && later.origin && origin != later.origin;
    offsets_differ |= later.offsets_differ || (origin && later.origin && offset != later.offset);
    offset = origin ? offset : later.offset;
    only_ranges &= later.only_ranges;
    only_versions &= later.only_versions;
    origin = origin ? origin : later.origin;
    shown = shown ? shown : later.shown;
}

} // namespace windrow::io
