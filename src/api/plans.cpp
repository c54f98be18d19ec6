// Queries and plans.
#include "src/api/plans.hpp"

#include <span>
#include <sstream>
#include <unordered_map>

#include "codelets/ops/custom.hpp"
#include "src/plan/calendar.hpp"

namespace windrow::api {
namespace {

std::int64_t or_default(std::int64_t value, std::int64_t fallback) {
    return value == WINDROW_DEFAULT ? fallback : value;
}

std::vector<std::string> split(const char* list) {
    std::vector<std::string> items;
    std::istringstream names(list != nullptr ? list : "");
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
        items.push_back(name.substr(0, name.find_last_not_of(' ') + 1));
    }
    return items;
}

std::optional<engine::Duration> duration_of(const char* what, const char* text) {
    return text != nullptr ? std::optional(engine::parse_duration(what, text)) : std::nullopt;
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
                      : duration_of("the duration", query.duration);
    window.every = duration_of("every", query.every);
    window.gap = duration_of("the gap", query.gap);
    window.offset = duration_of("the offset", query.offset).value_or(engine::Duration{});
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
    return {given.name, given.domain, {given.op, given.yields, 0, given.parameters}};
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
    for (const std::string& text : split(given.widths)) {
        engine::set_width(widths.emplace_back(text, query.window).second, "a width", text, false);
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
    query.aggregates = split(defines ? nullptr : list);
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

engine::Query query_of(const windrow_query& given) {
    engine::Query query;
    query.window = window_of(given);
    add_expressions(given, query);
    add_widths(given, query);
    query.by = split(given.by);
    query.keys = query.by.size();
    if (given.time != nullptr) {
        query.time = given.time;
        engine::Timing& timing = query.timing.emplace();
        timing.ticks_per_second = engine::parse_time_unit(
            "time unit", given.time_unit != nullptr ? given.time_unit : "ns");
        timing.zone = given.tz != nullptr ? std::optional(Zone(given.tz)) : std::nullopt;
    } else if (given.time_unit != nullptr || given.tz != nullptr || given.lateness != nullptr) {
        throw Failure(Cause::usage, "a time unit, zone or lateness is given, but no time");
    }
    if (given.min_count != WINDROW_DEFAULT) {
        query.min_count = given.min_count;
    }
    query.ddof = or_default(given.ddof, query.ddof);
    query.precise = given.precise != 0;
    for (std::size_t i = 0; i < given.operator_count; ++i) {
        const windrow_operator* const* list = &required(given.operators, "the query's operators");
        query.custom.push_back(custom_of(required(list[i], "an operator")));
    }
    return query;
}

// `name` must be one of the plan's own.
windrow_field field_of(const char* name, Type type) {
    return {name, static_cast<windrow_type>(WINDROW_I32 + static_cast<int>(type))};
}

// Each input's position, by name.
using InputNames = std::unordered_map<std::string_view, std::size_t>;

InputNames add_inputs(windrow_plan& plan, std::span<const windrow_field> inputs) {
    InputNames positions(inputs.size());
    for (const windrow_field& input : inputs) {
        const auto type = translated<Type>(input.type, WINDROW_I32, WINDROW_F64, "type");
        const std::string& name = plan.names->emplace_back(
            input.name != nullptr ? input.name : default_name(plan.inputs.size(), inputs.size()));
        if (!positions.emplace(name, plan.inputs.size()).second) {
            throw Failure(Cause::usage, "two inputs are named '{}'", name);
        }
        plan.inputs.push_back(field_of(name.c_str(), type));
    }
    return positions;
}

void assign_roles(windrow_plan& plan, const InputNames& inputs, const windrow_query& given,
                  const engine::Query& query) {
    std::vector<std::string> names = query.by;
    std::erase_if(names, [&](const std::string& name) { return query.computes(name); });
    if (given.time != nullptr) {
        names.emplace_back(given.time);
    }
    const auto existing = [&](const std::string& name) {
        const auto input = inputs.find(name);
        if (input == inputs.end()) {
            throw Failure(Cause::usage, "no input is named '{}'", name);
        }
        return input->second;
    };
    std::vector<std::size_t> labels;
    for (const std::string& name : names) {
        if (std::count(names.begin(), names.end(), name) > 1) {
            throw Failure(Cause::usage, "the input '{}' has two roles", name);
        }
        labels.push_back(existing(name));
    }

    engine::Columns columns;
    std::vector<bool> added(plan.inputs.size());
    const auto add = [&](const std::string& name, bool aggregated) {
        if (aggregated && query.computes(name)) {
            return;
        }
        if (const std::size_t input = existing(name); !added[input]) {
            added[input] = true;
            plan.order.push_back(input);
            columns.push_back({name, type_of(plan.inputs[input]), false, aggregated});
        }
    };
    for (const std::string& name : split(given.columns)) {
        add(name, true);
    }
    for (const windrow_field& input : plan.inputs) {
        if (given.columns == nullptr && query.takes_all_columns() &&
            std::count(names.begin(), names.end(), input.name) == 0) {
            add(input.name, true);
        }
    }
    for (const std::string& name : query.named_columns()) {
        if (inputs.contains(name)) {
            add(name, false);
        }
    }
    if (columns.empty() && labels.empty()) {
        add(plan.inputs.front().name, false); // it counts the rows
    }
    engine::Surroundings surroundings;
    for (const std::size_t key : std::span(labels).first(labels.size() - (query.timing ? 1 : 0))) {
        surroundings.keys.push_back({plan.inputs[key].name, type_of(plan.inputs[key])});
    }
    std::ranges::transform(plan.inputs, std::back_inserter(surroundings.names),
                           &windrow_field::name);
    plan.bound = engine::bind_query(query, std::move(columns), surroundings);
    if (plan.bound->results.size() == query.then.size()) {
        throw Failure(Cause::usage,
                      "a plan needs something to aggregate besides its keys and time");
    }
    plan.order.insert(plan.order.end(), labels.begin(), labels.end());
    if (given.time != nullptr && plan.inputs[labels.back()].type != WINDROW_I64) {
        throw Failure(Cause::usage, "the time '{}' must be of type WINDROW_I64", given.time);
    }
}

void add_results(windrow_plan& plan) {
    const engine::Window& window = plan.bound->query.window;
    const bool rolling = window.shape == engine::Shape::rolling;
    const auto add = [&](const engine::ResultKind& result) {
        if (result.meaning == engine::Meaning::text) {
            throw Failure(Cause::usage, "'{}' is text, which only the executable can give",
                          result.name);
        }
        plan.results.push_back(field_of(result.name.c_str(), result.type));
    };
    std::ranges::for_each(plan.bound->keys, add);
    for (std::size_t k = plan.results.size(); k < plan.bound->query.keys && !rolling; ++k) {
        const windrow_field& key = plan.inputs[plan.order[plan.bound->key_column(k)]];
        plan.results.push_back(field_of(key.name, ops::widened(type_of(key))));
    }
    if (rolling && plan.bound->query.label_count() > 0) {
        plan.results.push_back(field_of("row", Type::i64));
    } else if (plan.bound->query.on_table() && window.shape == engine::Shape::bucket) {
        plan.results.push_back(field_of("start", Type::i64));
        plan.results.push_back(field_of("end", Type::i64));
    }
    plan.labels = plan.bound->query.label_count();
    std::ranges::for_each(plan.bound->results, add);
}

// -1 if there is no bound.
std::int64_t most_results(const engine::Query& query, std::int64_t rows) {
    const engine::Window& window = query.window;
    if (!window.every) {
        return query.keys > 0 || window.gap ? rows : window.output_count(rows);
    }
    const engine::Calendar calendar(query.timing.value_or(engine::Timing{}));
    const engine::Duration width = window.span.value_or(*window.every);
    if (window.fill ||
        (width != *window.every && (calendar.varies(width) || calendar.varies(*window.every)))) {
        return -1;
    }
    const engine::WideTicks most =
        rows * ((calendar.nominal(width) - 1) / calendar.nominal(*window.every) + 1);
    return most < ops::endless ? static_cast<std::int64_t>(most) : -1;
}

const windrow_field* listed(const windrow_plan* plan,
                            std::vector<windrow_field> windrow_plan::*list, size_t* count) {
    if (count != nullptr) {
        *count = plan != nullptr ? (plan->*list).size() : 0;
    }
    return plan != nullptr ? (plan->*list).data() : nullptr;
}

} // namespace
} // namespace windrow::api

using namespace windrow;

engine::Stream::Sink windrow_plan::to(Sink sink) const {
    return [labels = labels, sink = std::move(sink)](engine::Results done) {
        done.labels.resize(labels);
        done.labels.insert(done.labels.end(), done.arrays.begin(), done.arrays.end());
        if (!done.outputs.empty()) {
            sink(done.outputs, done.labels);
        }
    };
}

Batch windrow_plan::ordered(const Batch& batch) const {
    Batch result{batch.rows, {}};
    result.columns.reserve(order.size());
    for (const std::size_t input : order) {
        result.columns.push_back(batch.columns[input]);
    }
    return result;
}

windrow_status windrow_plan_create(windrow_plan** plan, const windrow_query* query,
                                   const windrow_field* inputs, size_t input_count) {
    return api::guarded([&] {
        api::required(plan, "plan") = nullptr;
        auto made = std::make_unique<windrow_plan>();
        const windrow_query given = api::sized(api::required(query, "query"), "windrow_query");
        const runtime::NoFork no_fork; // zones are loaded under a lock
        const engine::Query asked = api::query_of(given);
        if (inputs == nullptr || input_count == 0) {
            throw Failure(Cause::usage, "a plan needs at least one input");
        }
        api::assign_roles(*made, api::add_inputs(*made, {inputs, input_count}), given, asked);
        api::add_results(*made);
        made->lateness = engine::ticks_of(
            api::duration_of("the lateness", given.lateness).value_or(engine::Duration{}),
            asked.timing.value_or(engine::Timing{}));
        made->drop_late = given.drop_late != 0;
        *plan = made.release();
    });
}

void windrow_plan_destroy(windrow_plan* plan) { delete plan; }

const windrow_field* windrow_plan_inputs(const windrow_plan* plan, size_t* count) {
    return api::listed(plan, &windrow_plan::inputs, count);
}

const windrow_field* windrow_plan_results(const windrow_plan* plan, size_t* count) {
    return api::listed(plan, &windrow_plan::results, count);
}

int64_t windrow_plan_result_rows(const windrow_plan* plan, int64_t input_rows) {
    const codelets::StandardEnvironment standard;
    const bool sound = plan != nullptr && input_rows >= 0 && input_rows < ops::endless;
    return sound ? api::most_results(plan->bound->query, input_rows) : -1;
}
