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
    window.span = duration_of("the duration", query.duration);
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
    if (window.shape == Shape::rolling ? query.width == WINDROW_DEFAULT : !sized) {
        throw Failure(Cause::usage, "the query needs a width");
    }
    window.width = std::min(or_default(query.width, query.step), ops::endless);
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

engine::Query query_of(const windrow_query& given) {
    engine::Query query;
    query.window = window_of(given);
    query.aggregates = split(&required(given.aggregates, "the query's aggregates"));
    query.keys = split(given.by).size();
    if (given.time != nullptr) {
        engine::Timing& timing = query.timing.emplace();
        timing.ticks_per_second = engine::parse_time_unit(
            "time unit", given.time_unit != nullptr ? given.time_unit : "ns");
        timing.zone = given.tz != nullptr ? std::optional(Zone(given.tz)) : std::nullopt;
    } else if (given.time_unit != nullptr || given.tz != nullptr || given.lateness != nullptr) {
        throw Failure(Cause::usage, "a time unit, zone or lateness is given, but no time");
    }
    for (const auto& [text, to] :
         {std::pair{given.expressions, &query.expressions}, {given.then, &query.then}}) {
        if (text != nullptr) {
            *to = engine::parse_definitions(text);
        }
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
    std::vector<std::string> names = split(given.by);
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
        if (aggregated &&
            std::ranges::count(query.expressions, name, &engine::Definition::name) > 0) {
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
        if (given.columns == nullptr && query.expressions.empty() &&
            std::count(names.begin(), names.end(), input.name) == 0) {
            add(input.name, true);
        }
    }
    for (const std::string& name : query.named_columns()) {
        add(name, false);
    }
    for (const std::string& name : query.then_columns()) {
        if (inputs.contains(name)) {
            add(name, false);
        }
    }
    plan.bound = engine::bind_query(query, std::move(columns));
    if (plan.bound->measures.empty()) {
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
    for (std::size_t k = 0; k < plan.bound->query.keys && !rolling; ++k) {
        const windrow_field& key = plan.inputs[plan.order[plan.bound->key_column(k)]];
        plan.results.push_back(field_of(key.name, ops::widened(type_of(key))));
    }
    if (plan.bound->query.on_table() && rolling && window.step > 1) {
        plan.results.push_back(field_of("row", Type::i64));
    } else if (plan.bound->query.on_table() && window.shape == engine::Shape::bucket) {
        plan.results.push_back(field_of("start", Type::i64));
        plan.results.push_back(field_of("end", Type::i64));
    }
    plan.labels = plan.bound->query.label_count();
    for (const engine::ResultKind& result : plan.bound->results) {
        plan.results.push_back(field_of(result.name.c_str(), result.type));
    }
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
