#include "src/io/survey.hpp"

#include <map>
#include <numeric>

#include "src/io/strings.hpp"
#include "src/runtime/failure.hpp"

namespace windrow::io {
namespace {

using Unseen = Evidence::Unseen;

// Only 1.234 and 1,234 have two readings. It takes two signs to prefer one, as any single one may
// mislead: another column's 0,1 may be a list. But with no sign at all, 1.234 is a fraction.
char decimal_of(const Evidence& evidence) {
    const NumberEvidence& numbers = evidence.numbers;
    if (numbers.mark != 0 || numbers.open.size() != 1) {
        return numbers.mark;
    }
    const auto signs_for = [&](char mark) {
        const bool fraction = numbers.open[0] == mark;
        return int{evidence.separator == (mark == '.' ? ',' : ';')} +
               (evidence.neighbours_mark == mark ? 1 + int{evidence.neighbours_sure} : 0) +
               // No way of printing fractions gives both 1.200 and 15.
               int{fraction ? mark == '.' : numbers.padded && numbers.whole};
    };
    const int point = signs_for('.');
    const int comma = signs_for(',');
    return point > comma && (point > 1 || numbers.open == ".") ? '.'
           : comma > std::max(point, 1)                        ? ','
                                                               : '\0';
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
    return 4 * travel < year.travel ? year_last : std::nullopt;
}

// No country writes 01.02.2031 for 2 January.
std::optional<DateOrder> order_of(const TimeEvidence& times) {
    return order_of(times, !times.shown && times.dotted ? DateOrder::day_first : times.shown);
}

// A file's own cells come first. The others speak for one that does not tell, if they agree.
void lend_conventions(const std::vector<Witness>& files) {
    std::map<char, std::string> marks; // by separator
    TimeEvidence all;
    bool agree = true;
    for (const auto& [file, evidence, notation] : files) {
        const char mark = evidence.numbers.mark;
        std::string& known = marks[evidence.separator];
        known.append(mark == 0 || contains(known, {&mark, 1}) ? 0 : 1, mark);
        agree &= !all.shown || !evidence.times.shown || all.shown == evidence.times.shown;
        all.add(evidence.times);
    }
    for (const auto& [file, evidence, notation] : files) {
        const std::string& lent = marks[evidence.separator];
        if (notation.decimal == 0) {
            notation.decimal = evidence.numbers.mark != 0 || lent.empty() ? decimal_of(evidence)
                               : lent.size() == 1                         ? lent[0]
                                                                          : '\0';
        }
        if (!notation.date_order) {
            const auto own = order_of(evidence.times, evidence.times.shown);
            notation.date_order = own || !agree ? own : order_of(all);
        }
    }
}

void read_as_numbers(const Evidence& evidence, Notation& notation, std::optional<Type> forced) {
    const ValueType found = evidence.numbers.types.at(notation.decimal == ',' ? 1 : 0);
    const bool unsure = evidence.unseen == Unseen::not_needed;
    notation.type = {Kind::number, forced.value_or(unsure ? Type::f64 : found.type)};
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
    notation.type = {Kind::time,
                     Type::i64,
                     {times.origin == Origin::epoch ? std::max(fitting, unit.value_or(1))
                                                    : unit.value_or(fitting),
                      times.origin.value_or(Origin::wall),
                      {},
                      times.origin && !times.past_midnight}};
}

// What a copy of text can be without a loss. Null if it has no cell, and so suits any kind.
std::optional<Kind> kind_of_copy(const Evidence& evidence, const Notation& notation) {
    const NumberEvidence& numbers = evidence.numbers;
    const TimeEvidence& times = evidence.times;
    if (numbers.word.empty()) {
        const bool real = ops::is_float(numbers.types.at(notation.decimal == ',' ? 1 : 0).type);
        const bool lossy = numbers.decorated || (numbers.grouped && !numbers.fraction) ||
                           (real && numbers.long_integer) ||
                           (notation.decimal == 0 && !numbers.open.empty());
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

ArrowType arrow_type(const Evidence& evidence) {
    return evidence.stored ? evidence.stored->arrow : ArrowType{};
}

// Copies stay as Arrow has them if all files agree. Keys and copies that are of several kinds are
// text in all files.
Kind common_kind(Role role, const std::vector<Witness>& files, const ReadOptions& options) {
    const auto spelling = [](const Witness& file) { return arrow_type(file.evidence).spelling; };
    bool as_arrow =
        role == Role::copy && needs_arrow(options.copies_to) && !spelling(files[0]).empty();
    std::optional<Kind> common;
    for (const Witness& file : files) {
        const std::optional<Kind> own = file.evidence.stored ? file.evidence.stored->kind
                                        : role == Role::key || is_text(options.copies_to)
                                            ? Kind::text
                                            : kind_of_copy(file.evidence, file.notation);
        common = !own ? common : !common || common == own ? own : Kind::text;
        as_arrow &= spelling(file) == spelling(files[0]);
    }
    return as_arrow ? Kind::arrow : common.value_or(Kind::number);
}

// A zone that this machine does not know matters only for the time itself.
std::optional<Zone> stored_zone(const Witness& file, Role role) {
    const std::string& name = file.evidence.zone;
    try {
        return name.empty() || name == "UTC" ? std::nullopt : std::optional(Zone(name));
    } catch (const Failure&) {
        if (role == Role::time) {
            throw Failure(Cause::data,
                          "the times of {} are in '{}', which the system's tzdata lacks; give --tz",
                          file.file, shown(name));
        }
        return std::nullopt;
    }
}

std::optional<Zone> common_zone(Role role, const std::vector<Witness>& files) {
    const Witness* first = nullptr;
    for (const Witness& file : files) {
        if (first == nullptr && !file.evidence.zone.empty()) {
            first = &file;
        } else if (role == Role::time && !file.evidence.zone.empty() &&
                   file.evidence.zone != first->evidence.zone) {
            throw Failure(Cause::data,
                          "the times of {} are in {}, and those of {} in {}; choose one with --tz",
                          first->file, shown(first->evidence.zone), file.file,
                          shown(file.evidence.zone));
        }
    }
    return first != nullptr ? stored_zone(*first, role) : std::nullopt;
}

// Widens the column so that it also holds the values of `file`.
void join(InputColumn& column, const Witness& file, const Witness& first) {
    const Notation& notation = file.notation;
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
    const bool respelled = column.role == Role::key && stored && stored->kind != column.type.kind &&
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
        return numbers.word.empty() &&
               ((decimal == 0 && !numbers.open.empty()) ||
                (told.notation.fit != Notation::Fit::is_forced &&
                 !ops::is_float(numbers.types.at(decimal == ',' ? 1 : 0).type)));
    case Role::copy:
        return numbers.word.empty() || !evidence.times.misfit;
    default:
        return (decimal == 0 && !numbers.open.empty()) ||
               (evidence.times.unordered && !told.notation.date_order &&
                !order_of(evidence.times, evidence.times.shown));
    }
}

void complete(Notation& notation, const Evidence& evidence) {
    lend_conventions({{"", evidence, notation}});
}

void settle(InputColumn& column, const std::vector<Witness>& files, const ReadOptions& options,
            const std::optional<Zone>& zone) {
    const Role role = column.role;
    lend_conventions(files);
    const Kind kind = role == Role::value ? Kind::number
                      : is_timed(role)    ? Kind::time
                                          : common_kind(role, files, options);
    const Witness* with_unit = nullptr;
    for (const Witness& file : files) {
        const auto& [name, evidence, notation] = file;
        notation.fit = Notation::Fit::is_refused;
        if (kind == Kind::text || kind == Kind::arrow) {
            notation.type.kind = kind;
            notation.type.type = Type::u32;
            notation.type.arrow = arrow_type(evidence);
        } else if (evidence.stored && evidence.stored->kind == kind) {
            notation.type = *evidence.stored;
            notation.negative = !ops::is_unsigned(notation.type.type);
        } else if (kind == Kind::number) {
            read_as_numbers(evidence, notation, role == Role::value ? options.type : std::nullopt);
        } else {
            read_as_times(evidence.times, notation);
        }
        notation.unit = evidence.numbers.unit;
        with_unit = with_unit == nullptr && !notation.unit.empty() ? &file : with_unit;
    }
    column.type = files[0].notation.type;
    column.type.time.zone = role == Role::time && zone ? zone : common_zone(role, files);
    for (const Witness& file : files) {
        join(column, file, files[0]);
    }
    for (const Witness& file : files) {
        file.notation.unit = with_unit != nullptr ? with_unit->evidence.numbers.unit : "";
        if (kind == Kind::time && role != Role::time) {
            file.notation.type.time.ticks_per_second = column.type.time.ticks_per_second;
        }
    }
}

void share_duration_unit(const std::vector<Witness>& columns, const Notice& notice) {
    std::int64_t unit = 0;
    for (const auto& [file, evidence, notation] : columns) {
        const std::int64_t own = evidence.duration_unit;
        if (std::min(own, unit) < 0 && own != 0 && unit != 0 && own != unit) {
            throw Failure(
                Cause::data,
                "{} has durations in a unit that cannot be converted to that of the others", file);
        }
        unit = own < 0 ? own : unit < 0 ? unit : std::gcd(unit, own);
    }
    for (const auto& [file, evidence, notation] : columns) {
        notation.factor = evidence.duration_unit > 0 && notation.type.kind == Kind::number
                              ? evidence.duration_unit / unit
                              : 1;
        if (notation.factor > 1) {
            notice(fmt::format("the durations have different units, so all count steps of {} s",
                               static_cast<double>(unit) / 1e9));
        }
    }
}

} // namespace windrow::io
