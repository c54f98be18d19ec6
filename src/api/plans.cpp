// Queries and plans.
#include "src/api/plans.hpp"

#include <set>
#include <sstream>

#include "codelets/ops/custom.hpp"

namespace windrow::api {
namespace {

std::int64_t or_default(std::int64_t value, std::int64_t fallback) {
    return value == WINDROW_DEFAULT ? fallback : value;
}

engine::Window window_of(const windrow_query& query) {
    using engine::Shape;
    engine::Window window;
    window.shape = translated<Shape>(query.window, WINDROW_WHOLE, WINDROW_BUCKET, "window");
    window.anchor =
        translated<engine::Anchor>(query.anchor, WINDROW_TRAILING, WINDROW_FORWARD, "anchor");
    window.closed = translated<engine::Closed>(query.closed, WINDROW_CLOSED_RIGHT,
                                               WINDROW_CLOSED_NEITHER, "closure");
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

engine::Query query_of(const windrow_query& sized) {
    const auto given = read_sized<windrow_query>(
        sized, WINDROW_QUERY_INIT, offsetof(windrow_query, operator_count) + sizeof(size_t),
        "windrow_query");
    engine::Query query;
    query.window = window_of(given);
    std::istringstream names(&required(given.aggregates, "the query's aggregates"));
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
        query.aggregates.push_back(name.substr(0, name.find_last_not_of(' ') + 1));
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

windrow_field named(windrow_plan& plan, const std::string& name, Type type) {
    return {plan.names.emplace_back(name).c_str(),
            static_cast<windrow_type>(WINDROW_I32 + static_cast<int>(type))};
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

windrow_status windrow_plan_create(windrow_plan** plan, const windrow_query* query,
                                   const windrow_field* inputs, size_t input_count) {
    return api::guarded([&] {
        api::required(plan, "plan") = nullptr;
        auto made = std::make_unique<windrow_plan>();
        made->query = api::query_of(api::required(query, "query"));
        if (inputs == nullptr || input_count == 0) {
            throw Failure(Cause::usage, "a plan needs at least one input");
        }
        std::set<std::string> names;
        for (std::size_t i = 0; i < input_count; ++i) {
            const auto type =
                api::translated<Type>(inputs[i].type, WINDROW_I32, WINDROW_F64, "type");
            const std::string name =
                inputs[i].name != nullptr ? inputs[i].name : default_name(i, input_count);
            if (!names.insert(name).second) {
                throw Failure(Cause::usage, "two inputs are named '{}'", name);
            }
            made->inputs.push_back(api::named(*made, name, type));
            for (const engine::ResultKind& result :
                 made->columns.emplace_back(made->query, type).results()) {
                made->results.push_back(api::named(*made, result.name_for(name), result.type));
            }
        }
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
    const bool sound = plan != nullptr && input_rows >= 0 && input_rows < ops::endless;
    return sound ? plan->query.window.output_count(input_rows) : -1;
}
