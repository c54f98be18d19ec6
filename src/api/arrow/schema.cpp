#include "src/api/arrow/schema.hpp"

#include <charconv>
#include <map>

#include "src/api/boundary.hpp"
#include "src/api/queries.hpp"

namespace windrow::api {
namespace {

using engine::Meaning;
using Layout = Storage::Kind;

// Arrow's letters for seconds, and for each thousandth part of the one before.
constexpr std::string_view unit_letters = "smun";
constexpr std::array<std::int64_t, 4> unit_nanoseconds{nanoseconds_per_second, 1'000'000, 1000, 1};

std::optional<std::pair<Storage, Type>> simple_format(std::string_view format) {
    static const std::map<std::string_view, std::pair<Storage, Type>> all{
        {"n", {{Layout::nulls}, Type::f64}},       {"b", {{Layout::bits}, Type::i32}},
        {"c", {{Layout::integers, 1}, Type::i32}}, {"C", {{Layout::naturals, 1}, Type::u32}},
        {"s", {{Layout::integers, 2}, Type::i32}}, {"S", {{Layout::naturals, 2}, Type::u32}},
        {"i", {{Layout::integers, 4}, Type::i32}}, {"I", {{Layout::naturals, 4}, Type::u32}},
        {"l", {{Layout::integers, 8}, Type::i64}}, {"L", {{Layout::naturals, 8}, Type::u64}},
        {"f", {{Layout::floats, 4}, Type::f32}},   {"g", {{Layout::floats, 8}, Type::f64}},
        {"u", {{Layout::text, 4}, Type::u32}},     {"U", {{Layout::text, 8}, Type::u32}},
        {"vu", {{Layout::views, 16}, Type::u32}},  {"e", {{Layout::floats, 2}, Type::f32}}};
    const auto found = all.find(format);
    return found != all.end() ? std::optional(found->second) : std::nullopt;
}

// d:PRECISION,SCALE or d:PRECISION,SCALE,BITS.
bool read_decimal(std::string_view format, ArrowColumn& to) {
    std::array numbers{0, 0, 128};
    const char* next = format.begin() + 1;
    for (int& number : numbers) {
        next = next < format.end() ? std::from_chars(next + 1, format.end(), number).ptr : next;
    }
    const auto [precision, scale, bits] = numbers;
    to.values = {Layout::decimals, bits / 8};
    to.scale = scale;
    to.rounds = precision > (scale == 0 ? 18 : 15);
    to.column.type = scale == 0 && precision <= 18 ? Type::i64 : Type::f64;
    return bits == 32 || bits == 64 || bits == 128;
}

bool read_temporal(std::string_view format, ArrowColumn& to) {
    to.dates = format == "tdD" || format == "tdm";
    const bool stamps = format.starts_with("ts") && format.size() > 3 && format[3] == ':';
    const bool lengths = format.starts_with("tD") && format.size() == 3;
    const bool days = format == "tdD";
    if ((!to.dates && !stamps && !lengths) ||
        (!days && unit_letters.find(format[2]) == std::string_view::npos)) {
        return false;
    }
    to.values = {Layout::integers, days ? 4 : 8};
    to.unit_nanoseconds = days ? seconds_per_day * nanoseconds_per_second
                               : unit_nanoseconds.at(unit_letters.find(format[2]));
    to.zone = stamps ? format.substr(4) : "";
    to.column.type = Type::i64;
    to.column.meaning = lengths ? Meaning::number : Meaning::time;
    to.column.is_duration = lengths;
    return true;
}

std::string_view format_of(const ArrowSchema& schema) {
    return &required(schema.format, "the format of an Arrow schema");
}

bool read_format(const ArrowSchema& schema, ArrowColumn& to) {
    const std::string_view format = format_of(schema);
    const auto simple = simple_format(format);
    if (schema.dictionary != nullptr) {
        const bool counts = simple && (simple->first.kind == Layout::integers ||
                                       simple->first.kind == Layout::naturals);
        return counts && !std::exchange(to.indices, simple->first) &&
               read_format(*schema.dictionary, to);
    }
    if (!simple) {
        return format.starts_with("d:") ? read_decimal(format, to) : read_temporal(format, to);
    }
    std::tie(to.values, to.column.type) = *simple;
    const bool text = to.values.kind == Layout::text || to.values.kind == Layout::views;
    to.column.meaning = text ? Meaning::text : Meaning::number;
    return true;
}

bool is_time(const ArrowColumn* of) { return of->column.meaning == Meaning::time; }

// Times count microseconds, unless something needs nanoseconds. Durations count the finest unit
// among them.
void settle_units(std::span<ArrowColumn* const> used, const ArrowColumn* time, engine::Query& query,
                  std::int64_t resolution) {
    std::int64_t ticks = std::max<std::int64_t>(resolution, 1'000'000);
    for (const engine::Duration& length : query.durations()) {
        ticks = std::max(ticks, length.resolution());
    }
    std::int64_t finest = INT64_MAX;
    for (const ArrowColumn* const column : used) {
        if (is_time(column)) {
            ticks = std::max(ticks, nanoseconds_per_second / column->unit_nanoseconds);
        } else if (column->unit_nanoseconds > 0) {
            finest = std::min(finest, column->unit_nanoseconds);
        }
    }
    for (ArrowColumn* const column : used) {
        const std::int64_t unit = is_time(column) ? nanoseconds_per_second / ticks : finest;
        column->factor = std::max<std::int64_t>(column->unit_nanoseconds / unit, 1);
        column->column.ticks_per_second = is_time(column) ? ticks : 0;
    }
    if (time == nullptr || is_time(time)) {
        engine::Timing& clock = query.timing ? *query.timing : query.untimed;
        clock.ticks_per_second = clock.ticks_per_number = ticks;
    } else if (time->column.is_duration && !query.timing->along) {
        query.timing->ticks_per_second = nanoseconds_per_second / finest;
    }
}

// `used` begins with the rows' own time, whose zone comes before the others'.
void settle_zone(std::span<ArrowColumn* const> used, const ArrowColumn* time,
                 engine::Timing& clock) {
    for (const ArrowColumn* const column : used) {
        if (!clock.zone && (time == nullptr || column == time) && !column->zone.empty() &&
            column->zone != "UTC") {
            clock.zone.emplace(column->zone);
        }
    }
    clock.has_offsets = time != nullptr && !is_time(time) ? std::optional(true) : std::nullopt;
    for (ArrowColumn* const column : used) {
        const bool has_offsets = !column->zone.empty();
        column->wall_zone = is_time(column) && !has_offsets ? clock.zone : std::nullopt;
        if (!is_time(column) || column->dates) {
            continue;
        }
        if (!clock.zone && clock.has_offsets == !has_offsets) {
            throw Failure(Cause::usage,
                          "the times of '{}' have {} zone, unlike others; give `tz` to say where "
                          "those without one are",
                          column->column.name, has_offsets ? "a" : "no");
        }
        clock.has_offsets = has_offsets;
    }
}

// `named` has the keys and the time too.
void add_columns(const ArrowSchema& schema, bool at, const std::vector<std::string>& named,
                 std::span<const std::string> keys, const std::string& time, ArrowTable& table) {
    if (schema.release == nullptr || format_of(schema) != "+s" || schema.n_children < 0) {
        throw Failure(Cause::usage, "the Arrow schema is released, or is not that of a struct");
    }
    const std::size_t children = table.children.at(at ? 1 : 0) = schema.n_children;
    for (std::size_t child = 0; child < children; ++child) {
        const ArrowSchema& own = required(
            (&required(schema.children, "the schema's children"))[child], "a child schema");
        const bool has_name = own.name != nullptr && *own.name != 0;
        const std::string name = has_name ? own.name : default_name(child, children);
        ArrowColumn column{.column = {name}, .child = child, .is_own_time = name == time, .at = at};
        if (!read_format(own, column)) {
            if (std::ranges::count(named, name) > 0) {
                throw Failure(Cause::usage,
                              "the input '{}' has the Arrow format '{}', which windrow cannot read",
                              name, format_of(own.dictionary != nullptr ? *own.dictionary : own));
            }
        } else if (column.rounds && std::ranges::count(keys, name) > 0) {
            throw Failure(Cause::usage,
                          "the key '{}' has more digits than a float; cast it to text", name);
        } else {
            table.columns.push_back(std::move(column));
        }
    }
}

// The zone of one table says nothing of the other's clocks.
void check_comparable(const ArrowColumn& time, const ArrowColumn& other, bool told_zone) {
    if (time.column.is_duration != other.column.is_duration) {
        throw Failure(Cause::usage,
                      "the times of one table are durations, and those of the other are not");
    }
    const auto has_offsets = [](const ArrowColumn& of) {
        return !is_time(&of) || !of.zone.empty();
    };
    if (!told_zone && has_offsets(time) != has_offsets(other)) {
        throw Failure(Cause::usage,
                      "the times of {} are instants or plain numbers, and those of {} have no "
                      "zone; give `tz` to say where they are",
                      has_offsets(other) ? "the other table" : "the input",
                      has_offsets(other) ? "the input" : "the other table");
    }
}

} // namespace

ArrowTable read_schemas(const ArrowSchema& schema, const ArrowSchema* at,
                        const windrow_query& given, engine::Query& query) {
    const std::vector<std::string> chosen = names_in(given.columns);
    std::vector<std::string> named = query.named_columns();
    named.insert(named.end(), chosen.begin(), chosen.end());
    named.insert(named.end(), query.by.begin(), query.by.end());
    named.insert(named.end(), query.timing ? 1 : 0, query.time);
    ArrowTable table;
    add_columns(schema, false, named, query.by, query.time, table);
    std::vector<std::string> at_named = query.at_columns();
    if (at != nullptr) {
        const std::vector<std::string> labels = at_labels(given, query);
        at_named.insert(at_named.end(), labels.begin(), labels.end());
        add_columns(*at, true, at_named, std::span(labels).first(labels.size() - 1), labels.back(),
                    table);
    }

    std::vector<ArrowColumn*> used;
    const ArrowColumn* time = nullptr;
    for (ArrowColumn& own : table.columns) {
        if (own.is_own_time && own.at && time != nullptr) {
            check_comparable(*time, own, query.clock().zone.has_value());
        }
        time = own.is_own_time && !own.at ? &own : time;
        if (std::ranges::count(own.at ? at_named : named, own.column.name) > 0 ||
            (!own.at && chosen.empty() && query.takes_all_columns() &&
             own.column.meaning == Meaning::number)) {
            used.insert(&own == time ? used.begin() : used.end(), &own);
        }
    }
    settle_units(used, time, query, lateness_of(given).resolution());
    settle_zone(used, time, query.timing ? *query.timing : query.untimed);
    return table;
}

std::string time_format(const engine::Timing& clock) {
    const auto unit =
        std::ranges::find(unit_nanoseconds, nanoseconds_per_second / clock.ticks_per_second);
    return fmt::format("ts{}:{}", unit_letters[unit - unit_nanoseconds.begin()],
                       clock.zone                  ? clock.zone->name()
                       : clock.has_offsets == true ? "UTC"
                                                   : "");
}

} // namespace windrow::api
