#include "src/engine/plan.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "src/runtime/failure.hpp"

namespace windrow::engine {
namespace {

codelets::Aggregate look_up(const Query& query, const std::string& name, Type input) {
    const ops::Domain domain = ops::is_float(input) ? ops::Domain::real : ops::Domain::integer;
    for (const CustomAggregate& custom : query.custom) {
        if (custom.name == name && custom.domain == ops::Domain::integer && ops::is_float(input)) {
            throw Failure(Cause::usage, "the operator '{}' takes integers, not {}", name,
                          name_of(input));
        }
        if (custom.name == name) {
            return custom.aggregate;
        }
    }
    std::optional<codelets::Aggregate> found =
        codelets::find_aggregate(name, domain, query.precise);
    if (!found) {
        throw Failure(Cause::usage, "unknown aggregate '{}'; choose from {}", name,
                      fmt::join(codelets::aggregate_names(), ", "));
    }
    found->offer = name == "count" ? ops::count_offer : found->offer;
    return *found;
}

} // namespace

Plan::Plan(const Query& query, Type input) : window_(query.window), input_(input) {
    query.check();
    if (query.aggregates.size() > codelets::max_results) {
        throw Failure(Cause::usage, "at most {} aggregates can be asked for at once",
                      codelets::max_results);
    }
    arguments_.min_count = static_cast<double>(query.least_values());

    std::optional<std::pair<codelets::Aggregate, int>> count;
    for (const std::string& name : query.aggregates) {
        const codelets::Aggregate aggregate = look_up(query, name, input);
        const ops::Yields yields = aggregate.yields;
        const int result = static_cast<int>(results_.size());
        results_.push_back({name,
                            yields == ops::Yields::real    ? Type::f64
                            : yields == ops::Yields::index ? Type::i64
                                                           : ops::widened(input),
                            aggregate.offer == ops::count_offer});
        if (results_.back().counts) {
            count = {aggregate, result};
        } else {
            add(aggregate, result, query);
        }
    }

    // Every operator counts its values, so a count needs a pass of its own only when it is alone.
    if (count) {
        auto& [aggregate, result] = *count;
        if (arguments_.pass_count > 0) {
            aggregate.op = arguments_.passes[0].op;
            aggregate.parameters = arguments_.passes[0].parameters;
        }
        add(aggregate, result, query);
    }
}

void Plan::add(const codelets::Aggregate& aggregate, int result, const Query& query) {
    codelets::Pass* const end = arguments_.passes + arguments_.pass_count;
    codelets::Pass* const pass = std::find_if(arguments_.passes, end, [&](const auto& other) {
        return other.op.cpu.evaluate == aggregate.op.cpu.evaluate &&
               other.parameters.mode == aggregate.parameters.mode &&
               std::memcmp(other.parameters.user, aggregate.parameters.user,
                           sizeof other.parameters.user) == 0 &&
               other.finish_count < ops::max_outputs;
    });
    if (pass == end) {
        if (arguments_.pass_count++ == codelets::max_passes) {
            throw Failure(Cause::usage, "the aggregates need more than {} operators",
                          codelets::max_passes);
        }
        pass->op = aggregate.op;
        pass->parameters = aggregate.parameters;
        pass->parameters.bias = ops::is_unsigned(input_) ? ops::sign_bit : 0;
        pass->parameters.ddof = static_cast<double>(query.ddof);
    }
    const bool real = results_[result].type == Type::f64;
    pass->finishes[pass->finish_count++] = {result, aggregate.offer};
    can_overflow_ |= aggregate.op.can_overflow && !real && !results_[result].counts;
}

bool Plan::can_overflow(std::int64_t rows) const {
    // Up to 2^32 values of 32 bits add up to no more than 64 bits hold.
    return can_overflow_ && (ops::size_of(input_) == 8 || rows > (std::int64_t{1} << 32));
}

} // namespace windrow::engine
