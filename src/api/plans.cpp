#include "src/api/plans.hpp"

#include <span>
#include <unordered_map>

#include "src/api/queries.hpp"
#include "src/plan/calendar.hpp"

namespace windrow::api {
namespace {

using engine::Meaning;

// `name` must be one of the plan's own. Outside Arrow arrays, a time is an integer.
windrow_field field_of(const windrow_plan& plan, const char* name, Type type,
                       Meaning meaning = Meaning::number) {
    if (meaning == Meaning::text && !plan.arrow) {
        throw Failure(Cause::usage, "'{}' is text, which only a plan from an Arrow schema can give",
                      name);
    }
    return {name, meaning == Meaning::text ? WINDROW_TEXT
                  : meaning == Meaning::time && plan.arrow
                      ? WINDROW_TIME
                      : static_cast<windrow_type>(WINDROW_I32 + static_cast<int>(type))};
}

// Each input's position, by name.
using InputNames = std::unordered_map<std::string_view, std::size_t>;

InputNames add_inputs(windrow_plan& plan, const engine::Columns& inputs) {
    if (inputs.empty()) {
        throw Failure(Cause::usage, "a plan needs at least one input");
    }
    InputNames positions(inputs.size());
    for (const engine::StreamColumn& input : inputs) {
        const std::string& name = plan.names->emplace_back(input.name);
        if (!positions.emplace(name, plan.inputs.size()).second) {
            throw Failure(Cause::usage, "two inputs are named '{}'", name);
        }
        plan.inputs.push_back(field_of(plan, name.c_str(), input.type, input.meaning));
    }
    return positions;
}

void check_time(const engine::StreamColumn& time, const windrow_query& given, bool of_arrow) {
    if (given.along != nullptr) {
        if (time.meaning != Meaning::number) {
            throw Failure(Cause::usage, "the position '{}' must be a number", time.name);
        }
        return;
    }
    if (time.type != Type::i64) {
        throw Failure(Cause::usage, "the time '{}' must be 64-bit integers{}", time.name,
                      of_arrow ? ", durations, or a timestamp or date" : " (WINDROW_I64)");
    }
    const bool has_unit = time.meaning == Meaning::time || time.is_duration;
    if (has_unit && given.time_unit != nullptr) {
        throw Failure(Cause::usage, "the time '{}' has a unit of its own, so give no `time_unit`",
                      time.name);
    }
    if (of_arrow && !has_unit && given.time_unit == nullptr) {
        throw Failure(Cause::usage, "the time '{}' is plain numbers, so give its `time_unit`",
                      time.name);
    }
}

void assign_roles(windrow_plan& plan, const engine::Columns& all, const windrow_query& given,
                  const engine::Query& query) {
    const InputNames inputs = add_inputs(plan, all);
    std::vector<std::string> names = query.by;
    std::erase_if(names, [&](const std::string& name) { return query.computes(name); });
    names.insert(names.end(), query.timing ? 1 : 0, query.time);
    engine::Surroundings surroundings;
    std::ranges::transform(all, std::back_inserter(surroundings.names),
                           &engine::StreamColumn::name);
    const auto existing = [&](const std::string& name) {
        const auto input = inputs.find(name);
        if (input == inputs.end()) {
            throw Failure(Cause::usage, "no input is named '{}'{}", name,
                          engine::suggestion(name, surroundings.names));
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
            columns.emplace_back(all[input]).aggregated = aggregated;
        }
    };
    for (const std::string& name : names_in(given.columns)) {
        add(name, true);
    }
    for (const engine::StreamColumn& input : all) {
        if (given.columns == nullptr && query.takes_all_columns() &&
            input.meaning == Meaning::number &&
            std::count(names.begin(), names.end(), input.name) == 0) {
            add(input.name, true);
        }
    }
    for (const std::string& name : query.named_columns()) {
        // A column of times has no other reading than as the rows' own.
        if (inputs.contains(name) &&
            (name != query.time || all[existing(name)].meaning != Meaning::time)) {
            add(name, false);
        }
    }
    if (columns.empty() && labels.empty()) {
        add(plan.inputs.front().name, false); // it counts the rows
    }
    for (const std::size_t key : std::span(labels).first(labels.size() - (query.timing ? 1 : 0))) {
        surroundings.keys.push_back(all[key]);
    }
    if (query.timing) {
        check_time(all[labels.back()], given, plan.arrow != nullptr);
        surroundings.position =
            query.timing->along ? std::optional(all[labels.back()].type) : std::nullopt;
    }
    plan.bound = engine::bind_query(query, std::move(columns), surroundings);
    if (plan.bound->results.size() == query.then.size()) {
        throw Failure(Cause::usage,
                      "a plan needs something to aggregate besides its keys and time");
    }
    plan.order.insert(plan.order.end(), labels.begin(), labels.end());
}

void add_results(windrow_plan& plan, const engine::Columns& inputs) {
    const engine::Query& query = plan.bound->query;
    const bool rolling = plan.bound->rolls();
    const auto add = [&](const engine::ResultKind& result) {
        plan.results.push_back(field_of(plan, result.name.c_str(), result.type, result.meaning));
    };
    std::ranges::for_each(plan.bound->keys, add);
    for (std::size_t k = plan.results.size(); k < query.keys && !rolling; ++k) {
        const std::size_t key = plan.order[plan.bound->key_column(k)];
        plan.results.push_back(field_of(plan, plan.inputs[key].name, ops::widened(inputs[key].type),
                                        inputs[key].meaning));
    }
    if (rolling && query.label_count() > 0) {
        plan.results.push_back(field_of(plan, "row", Type::i64));
    } else if (query.on_table() && query.window.shape == engine::Shape::bucket) {
        const bool timed = query.window.over_time();
        for (const char* const name : {"start", "end"}) {
            plan.results.push_back(
                field_of(plan, name, timed && query.clock().along ? Type::f64 : Type::i64,
                         timed ? inputs[plan.order.back()].meaning : Meaning::number));
        }
    }
    plan.labels = query.label_count();
    std::ranges::for_each(plan.bound->results, add);
}

// `inputs_for(given, query, plan)` gives the input columns, and may add to the last two.
template <class Inputs>
windrow_status create(windrow_plan** plan, const windrow_query* query, const Inputs& inputs_for) {
    return guarded([&] {
        required(plan, "plan") = nullptr;
        auto made = std::make_unique<windrow_plan>();
        const windrow_query given = complete(query);
        const runtime::NoFork no_fork; // zones are loaded under a lock
        engine::Query asked = query_of(given);
        const engine::Columns inputs = inputs_for(given, asked, *made);
        assign_roles(*made, inputs, given, asked);
        add_results(*made, inputs);
        made->lateness = engine::ticks_of(lateness_of(given), asked.clock());
        made->drop_late = given.drop_late != 0;
        *plan = made.release();
    });
}

// -1 if there is no bound.
std::int64_t most_results(const engine::Query& query, std::int64_t rows) {
    const engine::Window& window = query.window;
    if (!window.every) {
        return query.keys > 0 || query.expire || window.gap ? rows : window.output_count(rows);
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

const windrow_plan& for_plain(const windrow_plan* plan) {
    if (required(plan, "plan").arrow) {
        throw Failure(Cause::usage,
                      "this plan is made from an Arrow schema, so it takes only Arrow arrays");
    }
    return *plan;
}

const windrow_plan& for_arrow(const windrow_plan* plan) {
    if (!required(plan, "plan").arrow) {
        throw Failure(Cause::usage, "Arrow arrays need a plan from windrow_plan_create_arrow");
    }
    return *plan;
}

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
    return api::create(plan, query, [&](const auto& /*given*/, auto& /*asked*/, auto& /*made*/) {
        engine::Columns columns;
        for (const auto& [name, type] : std::span(inputs, inputs != nullptr ? input_count : 0)) {
            columns.push_back({name != nullptr ? name : default_name(columns.size(), input_count),
                               api::translated<Type>(type, WINDROW_I32, WINDROW_F64, "type")});
        }
        return columns;
    });
}

windrow_status windrow_plan_create_arrow(windrow_plan** plan, const windrow_query* query,
                                         const ArrowSchema* table) {
    return api::create(plan, query,
                       [&](const windrow_query& given, engine::Query& asked, windrow_plan& made) {
                           made.arrow = std::make_shared<api::ArrowTable>(api::read_schema(
                               api::required(table, "the schema"), asked,
                               api::names_in(given.columns), api::lateness_of(given).resolution()));
                           engine::Columns columns;
                           std::ranges::transform(made.arrow->columns, std::back_inserter(columns),
                                                  &api::ArrowColumn::column);
                           return columns;
                       });
}

int64_t windrow_plan_ticks_per_second(const windrow_plan* plan) {
    return plan != nullptr ? plan->bound->query.clock().ticks_per_second : -1;
}

void windrow_plan_destroy(windrow_plan* plan) { delete plan; }

const windrow_field* windrow_plan_inputs(const windrow_plan* plan, size_t* count) {
    return api::listed(plan, &windrow_plan::inputs, count);
}

const windrow_field* windrow_plan_results(const windrow_plan* plan, size_t* count) {
    return api::listed(plan, &windrow_plan::results, count);
}

size_t windrow_plan_labels(const windrow_plan* plan) { return plan != nullptr ? plan->labels : 0; }

int64_t windrow_plan_result_rows(const windrow_plan* plan, int64_t input_rows) {
    const codelets::StandardEnvironment standard;
    const bool sound = plan != nullptr && input_rows >= 0 && input_rows < ops::endless;
    return sound ? api::most_results(plan->bound->query, input_rows) : -1;
}
