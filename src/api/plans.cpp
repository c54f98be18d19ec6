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

// The inputs of one table. Those that the query uses join the plan's order.
class TableInputs {
public:
    // It keeps the references. `whose` is for messages.
    TableInputs(windrow_plan& plan, const engine::Columns& all, std::string_view whose)
        : plan_(plan), all_(all), whose_(whose), first_(plan.inputs.size()), added_(all.size()) {
        if (all.empty()) {
            throw Failure(Cause::usage, "a plan needs at least one input{}", whose);
        }
        for (const engine::StreamColumn& input : all) {
            const std::string& name = plan.names->emplace_back(input.name);
            if (!positions_.emplace(name, surroundings.names.size()).second) {
                throw Failure(Cause::usage, "two inputs{} are named '{}'", whose, name);
            }
            plan.inputs.push_back(field_of(plan, name.c_str(), input.type, input.meaning));
            surroundings.names.push_back(name);
        }
    }

    // `names` are the keys, and then the time if there is one.
    void set_labels(const std::vector<std::string>& names,
                    const std::optional<engine::Timing>& timing) {
        for (const std::string& name : names) {
            if (std::ranges::count(names, name) > 1) {
                throw Failure(Cause::usage, "the input '{}'{} has two roles", name, whose_);
            }
            labels_.push_back(existing(name));
            surroundings.keys.push_back(all_[labels_.back()]);
        }
        if (timing) {
            time = surroundings.keys.back();
            surroundings.keys.pop_back();
            surroundings.position = timing->along ? std::optional(time.type) : std::nullopt;
        }
    }

    void add(const std::string& name, bool aggregated) {
        if (const std::size_t input = existing(name); !added_[input]) {
            added_[input] = true;
            plan_.order.push_back(first_ + input);
            columns.emplace_back(all_[input]).aggregated = aggregated;
        }
    }

    // A column of times has no other reading than as the rows' own.
    void add_named(const std::vector<std::string>& names) {
        for (const std::string& name : names) {
            if (positions_.contains(name) && (name != time.name || time.meaning != Meaning::time)) {
                add(name, false);
            }
        }
    }

    void add_labels() {
        for (const std::size_t label : labels_) {
            plan_.order.push_back(first_ + label);
        }
    }

    engine::Columns columns;
    engine::Surroundings surroundings;
    engine::StreamColumn time;

private:
    std::size_t existing(const std::string& name) const {
        const auto input = positions_.find(name);
        if (input == positions_.end()) {
            throw Failure(Cause::usage, "no input{} is named '{}'{}", whose_, name,
                          engine::suggestion(name, surroundings.names));
        }
        return input->second;
    }

    windrow_plan& plan_;
    const engine::Columns& all_;
    std::string_view whose_;
    std::size_t first_;
    std::unordered_map<std::string_view, std::size_t> positions_;
    std::vector<bool> added_;
    std::vector<std::size_t> labels_;
};

bool has_unit(const engine::StreamColumn& time) {
    return time.meaning == Meaning::time || time.is_duration;
}

void check_time(const engine::StreamColumn& time, bool along, const char* unit,
                std::string_view member, bool of_arrow) {
    if (along) {
        if (time.meaning != Meaning::number) {
            throw Failure(Cause::usage, "the position '{}' must be a number", time.name);
        }
        return;
    }
    if (time.type != Type::i64) {
        throw Failure(Cause::usage, "the time '{}' must be 64-bit integers{}", time.name,
                      of_arrow ? ", durations, or a timestamp or date" : " (WINDROW_I64)");
    }
    if (has_unit(time) && unit != nullptr) {
        throw Failure(Cause::usage, "the time '{}' has a unit of its own, so give no `{}`",
                      time.name, member);
    }
    if (of_arrow && !has_unit(time) && unit == nullptr) {
        throw Failure(Cause::usage, "the time '{}' is plain numbers, so give its `{}`", time.name,
                      member);
    }
}

engine::OtherTable other_table(windrow_plan& plan, const engine::Columns& all,
                               const windrow_query& given, const engine::Query& query) {
    TableInputs inputs(plan, all, " of the other table");
    plan.at_inputs = all.size();
    inputs.set_labels(at_labels(given, query), query.timing);
    inputs.add_named(query.at_columns());
    inputs.add_labels();
    const engine::StreamColumn& time = inputs.time;
    const char* const unit =
        given.at_time_unit != nullptr || has_unit(time) ? given.at_time_unit : given.time_unit;
    check_time(time, query.clock().along, unit, "at_time_unit", plan.arrow != nullptr);
    inputs.surroundings.ticks_per_second =
        unit != nullptr                 ? engine::parse_time_unit("time unit", unit)
        : time.meaning == Meaning::time ? time.ticks_per_second
                                        : query.clock().ticks_per_second;
    return {std::move(inputs.columns), std::move(inputs.surroundings), time.name};
}

void assign_roles(windrow_plan& plan, const engine::Columns& all, const engine::Columns& at,
                  const windrow_query& given, const engine::Query& query) {
    TableInputs inputs(plan, all, "");
    std::vector<std::string> names = query.by;
    std::erase_if(names, [&](const std::string& name) { return query.computes(name); });
    names.insert(names.end(), query.timing ? 1 : 0, query.time);
    inputs.set_labels(names, query.timing);
    for (const std::string& name : names_in(given.columns)) {
        if (!query.computes(name)) {
            inputs.add(name, true);
        }
    }
    for (const engine::StreamColumn& input : all) {
        if (given.columns == nullptr && query.takes_all_columns() &&
            input.meaning == Meaning::number && std::ranges::count(names, input.name) == 0 &&
            !query.computes(input.name)) {
            inputs.add(input.name, true);
        }
    }
    inputs.add_named(query.named_columns());
    if (inputs.columns.empty() && names.empty()) {
        inputs.add(all.front().name, false); // it counts the rows
    }
    inputs.add_labels();
    if (query.timing) {
        check_time(inputs.time, query.timing->along, given.time_unit, "time_unit",
                   plan.arrow != nullptr);
    }
    const auto other = query.at ? std::optional(other_table(plan, at, given, query)) : std::nullopt;
    plan.bound = engine::bind_query(query, std::move(inputs.columns),
                                    std::move(inputs.surroundings), other ? &*other : nullptr);
    if (plan.bound->results.size() == query.then.size()) {
        throw Failure(Cause::usage,
                      "a plan needs something to aggregate besides its keys and time");
    }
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

using BothInputs = std::array<engine::Columns, 2>; // the second are of another table

// `inputs_for(given, query, plan)` gives those, and may add to the last two.
template <class Inputs>
windrow_status create(windrow_plan** plan, const windrow_query* query, bool at,
                      const Inputs& inputs_for) {
    return guarded([&] {
        required(plan, "plan") = nullptr;
        auto made = std::make_unique<windrow_plan>();
        const windrow_query given = complete(query);
        const runtime::NoFork no_fork; // zones are loaded under a lock
        engine::Query asked = query_of(given, at);
        const auto [inputs, others] = BothInputs(inputs_for(given, asked, *made));
        assign_roles(*made, inputs, others, given, asked);
        add_results(*made, inputs);
        made->lateness = engine::ticks_of(lateness_of(given), asked.clock());
        made->drop_late = given.drop_late != 0;
        *plan = made.release();
    });
}

engine::Columns columns_of(const windrow_field* fields, std::size_t count) {
    engine::Columns columns;
    for (const auto& [name, type] : std::span(fields, fields != nullptr ? count : 0)) {
        columns.push_back({name != nullptr ? name : default_name(columns.size(), count),
                           translated<Type>(type, WINDROW_I32, WINDROW_F64, "type")});
    }
    return columns;
}

windrow_status create_arrow(windrow_plan** plan, const windrow_query* query,
                            const ArrowSchema* table, std::optional<const ArrowSchema*> at) {
    const auto inputs_for = [&](const windrow_query& given, engine::Query& asked,
                                windrow_plan& made) {
        made.arrow = std::make_shared<ArrowTable>(
            read_schemas(required(table, "the schema"),
                         at ? &required(*at, "the other schema") : nullptr, given, asked));
        BothInputs all;
        for (const ArrowColumn& column : made.arrow->columns) {
            all.at(column.at ? 1 : 0).push_back(column.column);
        }
        return all;
    };
    return create(plan, query, at.has_value(), inputs_for);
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

void require_tables(const windrow_plan& plan, bool at, std::string_view instead) {
    if (at && plan.at_inputs == 0) {
        throw Failure(Cause::usage, "this plan was made without another table");
    }
    if (!at && plan.at_inputs > 0) {
        throw Failure(Cause::usage, "this plan has another table, so it needs {}", instead);
    }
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

Batch windrow_plan::ordered(const Batch& batch, bool at) const {
    Batch result{batch.rows, {}};
    result.columns.reserve(order.size());
    for (const std::size_t input : order_of(at)) {
        result.columns.push_back(batch.columns[input]);
    }
    return result;
}

windrow_status windrow_plan_create(windrow_plan** plan, const windrow_query* query,
                                   const windrow_field* inputs, size_t input_count) {
    return api::create(plan, query, false, [&](auto&... /*unused*/) {
        return api::BothInputs{api::columns_of(inputs, input_count)};
    });
}

windrow_status windrow_plan_create_at(windrow_plan** plan, const windrow_query* query,
                                      const windrow_field* inputs, size_t input_count,
                                      const windrow_field* at, size_t at_count) {
    return api::create(plan, query, true, [&](auto&... /*unused*/) {
        return api::BothInputs{api::columns_of(inputs, input_count), api::columns_of(at, at_count)};
    });
}

windrow_status windrow_plan_create_arrow(windrow_plan** plan, const windrow_query* query,
                                         const ArrowSchema* table) {
    return api::create_arrow(plan, query, table, std::nullopt);
}

windrow_status windrow_plan_create_arrow_at(windrow_plan** plan, const windrow_query* query,
                                            const ArrowSchema* table, const ArrowSchema* at) {
    return api::create_arrow(plan, query, table, at);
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
