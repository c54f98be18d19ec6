#include "src/api/queries.hpp"

#include "codelets/ops/custom.hpp"
#include "src/core/lists.hpp"

namespace windrow::api {
namespace {

std::int64_t or_default(std::int64_t value, std::int64_t fallback) {
    return value == WINDROW_DEFAULT ? fallback : value;
}

std::optional<engine::Duration> duration_of(const windrow_query& query, const char* what,
                                            const char* text) {
    return text != nullptr ? std::optional(engine::parse_length(what, text, query.along != nullptr))
                           : std::nullopt;
}

engine::Window window_of(const windrow_query& query) {
    using engine::Shape;
    engine::Window window;
    window.shape = translated<Shape>(query.window, WINDROW_WHOLE, WINDROW_BUCKET, "window");
    window.anchor =
        translated<engine::Anchor>(query.anchor, WINDROW_TRAILING, WINDROW_FORWARD, "anchor");
    if (const int side =
            translated<int>(query.closed, WINDROW_CLOSED_DEFAULT, WINDROW_CLOSED_RIGHT, "closure");
        side != WINDROW_CLOSED_DEFAULT) {
        window.close(side == WINDROW_CLOSED_RIGHT ? engine::Closed::right
                                                  : static_cast<engine::Closed>(side));
    }
    window.span = query.duration != nullptr && query.duration == std::string_view("inf") &&
                          window.shape == Shape::rolling
                      ? engine::Duration{.endless = 1}
                      : duration_of(query, "the duration", query.duration);
    window.every = duration_of(query, "every", query.every);
    window.gap = duration_of(query, "the gap", query.gap);
    window.offset = duration_of(query, "the offset", query.offset).value_or(engine::Duration{});
    window.fill = query.fill != 0;
    if (window.over_time()) {
        if (window.shape == Shape::bucket && query.width == WINDROW_DEFAULT) {
            window.every = window.every ? window.every : window.span;
            window.span = window.span ? window.span : window.every;
        }
        window.width = std::min(or_default(query.width, ops::endless), ops::endless);
        window.step = or_default(query.step, 1);
        return window;
    }
    const bool sized = query.width != WINDROW_DEFAULT || query.step != WINDROW_DEFAULT;
    if (window.shape == Shape::whole) {
        if (sized) {
            throw Failure(Cause::usage,
                          "a width or step is given, but the window is WINDROW_WHOLE");
        }
        return window;
    }
    if (window.shape == Shape::bucket && !sized) {
        throw Failure(Cause::usage, "the query needs a width");
    }
    window.width = std::min(or_default(query.width, or_default(query.step, 1)), ops::endless);
    window.step = std::min(
        or_default(query.step, window.shape == Shape::rolling ? 1 : window.width), ops::endless);
    return window;
}

engine::CustomAggregate custom_of(const windrow_operator& given) {
    if (given.interface != ops::kernel_interface) {
        throw Failure(Cause::usage, "an operator was compiled with the headers of another windrow "
                                    "release; compile it again");
    }
    const std::string_view name = given.name;
    if (name.empty() || !std::all_of(name.begin(), name.end(), [](unsigned char c) {
            return std::isalnum(c) != 0 || c == '_';
        })) {
        throw Failure(Cause::usage, "the operator's name '{}' is not letters, digits and _", name);
    }
    return {given.name,
            given.domain,
            {.op = given.op,
             .yields = given.yields,
             .parameters = given.parameters,
             .signature = given.signature}};
}

void add_widths(const windrow_query& given, engine::Query& query) {
    const bool open = given.window == WINDROW_ROLLING && given.width == WINDROW_DEFAULT &&
                      given.duration == nullptr;
    if (given.widths != nullptr && !open) {
        throw Failure(Cause::usage, "`widths` is for a rolling window that has no other width");
    }
    if (!open) {
        return;
    }
    std::vector<std::pair<std::string, engine::Window>> widths;
    for (const std::string& text : names_in(given.widths)) {
        engine::set_width(widths.emplace_back(text, query.window).second, "a width", text,
                          given.along != nullptr);
    }
    if (widths.empty() && !query.aggregates.empty()) {
        throw Failure(Cause::usage, "the query needs a width");
    }
    query.use_widths(std::move(widths));
}

void add_expressions(const windrow_query& given, engine::Query& query) {
    const char* const list = given.definitions != nullptr
                                 ? given.aggregates
                                 : &required(given.aggregates, "the query's aggregates");
    const bool defines = list != nullptr && engine::holds_definitions(list);
    query.aggregates = names_in(defines ? nullptr : list);
    for (const auto& [text, to] : {std::pair{given.expressions, &query.expressions},
                                   {defines ? list : nullptr, &query.definitions},
                                   {given.definitions, &query.definitions},
                                   {given.then, &query.then}}) {
        if (text != nullptr) {
            std::ranges::move(engine::parse_definitions(text), std::back_inserter(*to));
        }
    }
    for (const auto& [text, to] :
         {std::pair{given.where, &query.where}, {given.having, &query.having}}) {
        if (text != nullptr) {
            *to = engine::parse_expression(text);
        }
    }
}

void add_timing(const windrow_query& given, engine::Query& query) {
    if (given.along != nullptr) {
        if (given.time != nullptr || given.time_unit != nullptr || given.tz != nullptr) {
            throw Failure(Cause::usage, "`along` takes the place of a time, its unit and its zone");
        }
        query.time = given.along;
        query.timing = {.ticks_per_number = nanoseconds_per_second, .along = true};
    } else if (given.time != nullptr) {
        query.time = given.time;
        query.timing = {engine::parse_time_unit(
            "time unit", given.time_unit != nullptr ? given.time_unit : "ns")};
    } else if (given.time_unit != nullptr || given.lateness != nullptr ||
               (given.tz != nullptr && !query.has_terms())) {
        throw Failure(Cause::usage, "a time unit, zone or lateness is given, but no time");
    }
    if (given.tz != nullptr) {
        (query.timing ? *query.timing : query.untimed).zone.emplace(given.tz);
    }
}

} // namespace

std::vector<std::string> names_in(const char* list) {
    std::vector<std::string> items = split_at_commas(list != nullptr ? list : "");
    for (std::string& name : items) {
        name.erase(0, name.find_first_not_of(" \t\n\v\f\r"));
        name.erase(name.find_last_not_of(' ') + 1);
    }
    if (items.back().empty()) {
        items.pop_back();
    }
    return items;
}

windrow_query complete(const windrow_query* query) {
    return sized<windrow_query>(required(query, "query"), "windrow_query", WINDROW_QUERY_INIT,
                                offsetof(windrow_query, definitions));
}

engine::Duration lateness_of(const windrow_query& given) {
    return duration_of(given, "the lateness", given.lateness).value_or(engine::Duration{});
}

engine::Query query_of(const windrow_query& given, bool at) {
    if (!at &&
        (given.at_by != nullptr || given.at_time != nullptr || given.at_time_unit != nullptr)) {
        throw Failure(Cause::usage,
                      "`at_by`, `at_time` or `at_time_unit` is given, but no other table");
    }
    engine::Query query{.at = at};
    query.window = window_of(given);
    add_expressions(given, query);
    add_widths(given, query);
    query.by = names_in(given.by);
    query.keys = query.by.size();
    add_timing(given, query);
    query.expire = duration_of(given, "expire", given.expire);
    if (given.min_count != WINDROW_DEFAULT) {
        query.min_count = given.min_count;
    }
    query.ddof = or_default(given.ddof, query.ddof);
    query.precise = given.precise != 0;
    for (std::size_t i = 0; i < given.operator_count; ++i) {
        const windrow_operator* const* list = &required(given.operators, "the query's operators");
        query.custom.push_back(custom_of(required(list[i], "an operator")));
    }
    if (at) {
        query.check(); // which finds that it has a time
    }
    return query;
}

std::vector<std::string> at_labels(const windrow_query& given, const engine::Query& query) {
    std::vector<std::string> names = given.at_by != nullptr ? names_in(given.at_by) : query.by;
    names.emplace_back(given.at_time != nullptr ? given.at_time : query.time);
    return names;
}

} // namespace windrow::api
