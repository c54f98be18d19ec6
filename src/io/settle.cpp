// Decides how one column is written, from the evidence of all files.
#include <map>
#include <numeric>
#include <set>

#include "src/core/failure.hpp"
#include "src/io/evidence.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {
namespace {

// Only 1.234 and 1,234 have two readings. It takes two signs to prefer one, as any single one may
// mislead. But with no sign at all, 1.234 is a fraction.
char decimal_of(const Evidence& evidence) {
    const NumberEvidence& numbers = evidence.numbers;
    const auto [separator, points, commas, own_output] = evidence.around;
    if (numbers.mark != 0 || numbers.open.size() != 1) {
        return numbers.mark;
    }
    const auto signs = [](Weight neighbours) {
        return int{neighbours != Weight::none} + int{neighbours == Weight::certain};
    };
    // Few ways of printing fractions give both 1.200 and 15.
    const bool mixed = numbers.padded && numbers.whole;
    const bool dot = numbers.open == ".";
    const int point = int{separator == ','} + signs(points) + int{dot || mixed};
    const int comma = int{separator == ';'} + signs(commas) + int{dot && mixed};
    if (point > comma && (dot || point > 1)) {
        const bool contradicted =
            own_output ? commas != Weight::none : commas > std::max(points, Weight::list);
        return (dot ? contradicted : numbers.ungrouped) ? '\0' : '.';
    }
    const bool thousands = !numbers.ungrouped && commas >= (mixed ? Weight::list : Weight::likely);
    return comma > std::max(point, 1) && (!dot || thousands) ? ',' : '\0';
}

// Where the year may come first, it is last only if that keeps the rows far closer together.
std::optional<DateOrder> order_of(const TimeEvidence& times, std::optional<DateOrder> year_last) {
    const auto& [day, month, year] = times.dates;
    if (!times.unordered || year.ruled_out) {
        return year_last;
    }
    if (day.ruled_out && month.ruled_out) {
        return DateOrder::year_first;
    }
    const std::int64_t travel = (year_last == DateOrder::day_first ? day : month).travel;
    const auto is_new_year = [](std::int64_t days) {
        return cctz::get_yearday(cctz::civil_day() + days + 1) <= 2;
    };
    const bool yearly = is_new_year(year.first) && is_new_year(year.last);
    return 4 * travel < year.travel && !yearly ? year_last : std::nullopt;
}

// A file's own cells come first. The others speak for one that does not tell, if they agree.
void lend_conventions(std::span<Witness> files) {
    std::map<char, std::set<char>> marks; // by separator
    std::set<char> all_marks;
    TimeEvidence all;
    bool agree = true;
    for (const auto& [file, evidence, request] : files) {
        marks[evidence.around.separator].insert({0, evidence.numbers.mark});
        all_marks.insert(evidence.numbers.mark);
        agree &= !all.shown || !evidence.times.shown || all.shown == evidence.times.shown;
        all.add(evidence.times);
    }
    // No country writes 01.02.2031 for 2 January.
    const auto order = order_of(all, !all.shown && all.dotted ? DateOrder::day_first : all.shown);
    for (auto& [file, evidence, request] : files) {
        const std::set<char>& lent = marks[evidence.around.separator];
        Notation& notation = request.notation;
        notation.disputed |= lent.size() > 2 || !agree;
        if (notation.decimal == 0 && (evidence.numbers.mark != 0 || notation.disputed)) {
            notation.decimal = evidence.numbers.mark;
        } else if (notation.decimal == 0) {
            // A file with another separator can only cast doubt.
            const char guess = decimal_of(evidence);
            notation.disputed =
                lent.size() < 2 && all_marks.contains(guess == '.' ? ',' : '.') && guess != 0;
            notation.decimal = lent.size() == 2 ? *lent.rbegin() : notation.disputed ? '\0' : guess;
        }
        if (!notation.date_order) {
            const auto own = order_of(evidence.times, evidence.times.shown);
            notation.date_order = own || notation.disputed ? own : order;
        }
    }
}

void read_as_numbers(const Evidence& evidence, Notation& notation, std::optional<Type> forced) {
    const ValueType found = evidence.numbers.type(notation.decimal);
    const bool unsure = evidence.unseen == Unseen::not_needed;
    notation.type.type = forced.value_or(unsure ? Type::f64 : found.type);
    notation.negative = found.negative && !forced;
    notation.fit = forced                               ? Notation::Fit::is_forced
                   : evidence.unseen == Unseen::to_come ? Notation::Fit::widens
                                                        : Notation::Fit::is_refused;
}

// A count may have a fraction, so its unit is not its resolution.
void read_as_times(const TimeEvidence& times, Notation& notation) {
    const bool coarse = times.far || (times.origin && !times.has_clock);
    const std::int64_t fitting = coarse ? 1'000'000 : nanoseconds_per_second;
    const std::optional<std::int64_t> unit = notation.time_unit;
    TimeStyle& style = notation.type.time;
    style.origin = times.origin.value_or(Origin::wall);
    style.ticks_per_second = style.origin == Origin::epoch ? std::max(fitting, unit.value_or(1))
                                                           : unit.value_or(fitting);
    style.dates = times.origin && !times.past_midnight;
}

// What a copy of text can be without a loss. Null if it has no cell, and so suits any kind.
std::optional<Kind> kind_of_copy(const Evidence& evidence, const Notation& notation) {
    const NumberEvidence& numbers = evidence.numbers;
    const TimeEvidence& times = evidence.times;
    if (numbers.word.empty()) {
        const bool lossy = numbers.lose_as_numbers(notation.decimal);
        return !numbers.any ? std::nullopt : std::optional(lossy ? Kind::text : Kind::number);
    }
    const bool ordered =
        !times.unordered ||
        (notation.date_order &&
         !times.dates.at(static_cast<std::size_t>(*notation.date_order)).ruled_out);
    return ordered && !times.misfit && !times.only_versions && !(times.far && times.fine)
               ? Kind::time
               : Kind::text;
}

// Copies stay as Arrow has them if all files agree. Keys and copies that are of several kinds are
// text in all files.
Kind common_kind(Role role, const std::vector<Witness>& files, const ReadOptions& options) {
    const std::optional<ColumnType>& first = files[0].evidence.stored;
    bool as_arrow =
        role == Role::copy && needs_arrow(options.copies_to) && first && first->arrow.field;
    const bool as_text = role == Role::key || is_text(options.copies_to);
    std::optional<Kind> common;
    for (const auto& [file, evidence, request] : files) {
        auto own = evidence.stored                ? evidence.stored->kind
                   : as_text || evidence.verbatim ? Kind::text
                                                  : kind_of_copy(evidence, request.notation);
        // Its times would lose their spelling, and gain nothing.
        own =
            own == Kind::time && !evidence.stored && is_json(options.copies_to) ? Kind::text : own;
        common = !own ? common : !common || common == own ? own : Kind::text;
        as_arrow = as_arrow && first && evidence.stored &&
                   evidence.stored->arrow.spelling == first->arrow.spelling;
    }
    return as_arrow ? Kind::arrow : common.value_or(Kind::number);
}

// For any column but the time, a zone only says how to show its times.
std::optional<Zone> common_zone(Role role, const std::vector<Witness>& files) {
    std::string name;
    for (const auto& [file, evidence, request] : files) {
        name = name.empty() ? evidence.zone : name;
        if (role == Role::time && !evidence.zone.empty() && evidence.zone != name) {
            throw Failure(Cause::data,
                          "the times of {} are in {}, and earlier ones in {}; choose with --tz",
                          file, shown(evidence.zone), shown(name));
        }
    }
    try {
        return name.empty() || name == "UTC" ? std::nullopt : std::optional(Zone(name));
    } catch (const Failure&) {
        return role != Role::time
                   ? std::nullopt
                   : throw Failure(
                         Cause::data,
                         "the times of {} are in '{}', which the system's tzdata lacks; give --tz",
                         files[0].file, shown(name));
    }
}

// Widens the column so that it also holds the values of `file`.
void join(InputColumn& column, const Witness& file) {
    const Witness& first = column.files[0];
    const Notation& notation = file.request.notation;
    const std::optional<ColumnType>& stored = file.evidence.stored;
    TimeStyle& time = column.type.time;
    const bool on_wall = notation.type.time.origin == Origin::wall;
    const bool walls_differ =
        column.type.kind == Kind::time && on_wall != (time.origin == Origin::wall);
    if (column.role == Role::time && walls_differ && !time.zone) {
        throw Failure(Cause::data,
                      "the times of {} have {} offset from UTC, unlike those of {}; give --tz to "
                      "say where those without one are",
                      file.file, on_wall ? "no" : "an", first.file);
    }
    // Other keys have several spellings, and would not find their like in text.
    const bool respelled = column.read_as() == Role::key && stored &&
                           stored->kind != column.type.kind &&
                           (stored->kind != Kind::number || ops::is_float(stored->type));
    if (respelled || (walls_differ && column.role != Role::time) ||
        (column.type.kind == Kind::number &&
         (file.evidence.duration_unit == 0) != (first.evidence.duration_unit == 0))) {
        throw Failure(
            Cause::data,
            "{}, column '{}': it holds another kind of value than the other files have there",
            file.file, shown(column.name));
    }
    time.ticks_per_second = std::max(time.ticks_per_second, notation.type.time.ticks_per_second);
    time.dates &= notation.type.time.dates;
    const ValueType values = ValueType{column.type.type, column.negative}.joined(
        {notation.type.type, notation.negative});
    column.type.type = values.type;
    column.negative = values.negative;
    column.may_widen =
        (column.may_widen || notation.fit == Notation::Fit::widens) && !ops::is_float(values.type);
    column.nullable |= file.evidence.nullable;
}

} // namespace

Notation told_notation(Role role, const ReadOptions& options) {
    Notation told;
    told.decimal = options.text.decimal.value_or(options.text.strict ? '.' : '\0');
    told.date_order = options.text.date_order;
    told.time_format = options.text.time_format;
    told.time_unit = role == Role::time ? options.time_unit : std::nullopt;
    told.fit = role == Role::value && options.type ? Notation::Fit::is_forced : told.fit;
    return told;
}

bool is_open(const Evidence& evidence, const Request& told) {
    const NumberEvidence& numbers = evidence.numbers;
    const char decimal = told.notation.decimal != 0 ? told.notation.decimal : decimal_of(evidence);
    switch (told.role) {
    case Role::value:
        return numbers.word.empty() && ((decimal == 0 && !numbers.open.empty()) ||
                                        (told.notation.fit != Notation::Fit::is_forced &&
                                         !ops::is_float(numbers.type(decimal).type)));
    case Role::copy:
        return numbers.word.empty() || !evidence.times.misfit;
    default:
        return (decimal == 0 && !numbers.open.empty()) ||
               (evidence.times.unordered && !told.notation.date_order &&
                !order_of(evidence.times, evidence.times.shown));
    }
}

void complete(Notation& notation, const Evidence& evidence) {
    Witness alone{"", evidence, {0, Role::value, notation}};
    lend_conventions({&alone, 1});
    notation = alone.request.notation;
}

void settle(InputColumn& column, const ReadOptions& options, const std::optional<Zone>& zone) {
    std::vector<Witness>& files = column.files;
    const Role role = column.read_as();
    lend_conventions(files);
    const bool verbatim =
        std::ranges::all_of(files, [](const Witness& of) { return of.evidence.verbatim; });
    const Kind kind = verbatim              ? Kind::text
                      : role == Role::value ? Kind::number
                      : is_timed(role)      ? Kind::time
                                            : common_kind(role, files, options);
    std::string unit;
    for (auto& [file, evidence, request] : files) {
        Notation& notation = request.notation;
        notation.fit = Notation::Fit::is_refused;
        if (evidence.stored && (evidence.stored->kind == kind || kind == Kind::arrow)) {
            notation.type = *evidence.stored;
            notation.negative = !ops::is_unsigned(notation.type.type);
        } else if (kind == Kind::number) {
            read_as_numbers(evidence, notation, role == Role::value ? options.type : std::nullopt);
        } else if (kind == Kind::time && evidence.times.only_ranges &&
                   evidence.times.offsets_differ && !options.text.strict) {
            throw Failure(Cause::data,
                          "{}, column '{}' may hold ranges of hours; if it has offsets from UTC, "
                          "give --time-format with %z",
                          file, shown(column.name));
        } else if (kind == Kind::time) {
            if (options.unit_of_numbers &&
                evidence.times.origin.value_or(Origin::epoch) != Origin::epoch) {
                notation.time_unit.reset();
            }
            read_as_times(evidence.times, notation);
        }
        notation.type.kind = kind;
        notation.type.is_json = verbatim;
        notation.type.type = kind == Kind::number ? notation.type.type
                             : kind == Kind::time ? Type::i64
                                                  : Type::u32;
        unit = unit.empty() ? evidence.numbers.unit : unit;
    }
    column.type = files[0].request.notation.type;
    column.type.time.zone = role == Role::time && zone ? zone : common_zone(role, files);
    std::ranges::for_each(files, std::bind_front(join, std::ref(column)));
    for (auto& [file, evidence, request] : files) {
        request.notation.unit = unit;
        std::int64_t& ticks = request.notation.type.time.ticks_per_second;
        ticks = role == Role::time ? ticks : column.type.time.ticks_per_second;
    }
}

void share_duration_unit(const std::vector<Witness*>& columns, const Notice& notice) {
    std::int64_t unit = 0;
    for (const Witness* const column : columns) {
        const std::int64_t own = column->evidence.duration_unit;
        if (std::min(own, unit) < 0 && own != 0 && unit != 0 && own != unit) {
            throw Failure(Cause::data,
                          "{} has durations in a unit that the others' does not measure",
                          column->file);
        }
        unit = std::min(own, unit) < 0 ? std::min(own, unit) : std::gcd(unit, own);
    }
    for (Witness* const column : columns) {
        if (const std::int64_t own = column->evidence.duration_unit; own > unit && own > 0) {
            column->request.notation.factor = own / unit;
            notice(fmt::format("the durations have different units, so all count steps of {} s",
                               static_cast<double>(unit) / 1e9));
        }
    }
}

} // namespace windrow::io
