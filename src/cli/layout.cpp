#include "src/cli/layout.hpp"

#include <set>

#include "src/cli/process.hpp"
#include "src/engine/plan.hpp"
#include "src/io/text.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;
using io::Role;

void add_labels(const AggregateOptions& options, const io::Input& input,
                std::vector<io::OutputColumn>& columns) {
    const engine::Window& window = options.query.window;
    const bool rolling = window.shape == Shape::rolling;
    io::OutputColumn bound{"", Type::i64};
    for (const auto& [role, field, type] : input.columns()) {
        const io::OutputColumn column{
            field.name,
            rolling || type.kind == io::Kind::text ? type.type : ops::widened(type.type),
            type.kind == io::Kind::number && (field.nullable || field.may_widen), type.kind,
            type.time};
        if (role == Role::key || (rolling && role != Role::value)) {
            columns.push_back(column);
        }
        bound = role == Role::time && window.over_time() ? column : bound;
    }
    // Row buckets have no labels where those would turn a plain array into a structured one.
    const bool plain = !io::is_text(options.output.format) && !options.query.on_table() &&
                       input.columns().size() * options.query.aggregates.size() == 1;
    if (window.shape == Shape::bucket && !plain) {
        for (const char* const name : {"start", "end"}) {
            columns.emplace_back(bound).name = name;
        }
    }
}

void add_results(const engine::Query& query, const io::Input& input,
                 std::vector<io::OutputColumn>& columns) {
    const engine::Window& window = query.window;
    const bool empty_windows = query.least_values() > 1 || window.closed != engine::Closed::right ||
                               window.fill || window.shape == Shape::whole;
    std::set<std::string> seen;
    for (std::int64_t i = 0; i < input.with(Role::value).hi; ++i) {
        const io::Field& field = input.columns()[i].field;
        if (!seen.insert(field.name).second) {
            throw Failure(Cause::usage, "two value columns are named '{}'; choose one with -c",
                          io::shown(field.name));
        }
        const engine::Plan plan(query, field.values.type);
        const bool gaps = empty_windows || field.nullable || ops::is_float(field.values.type);
        for (const engine::ResultKind& result : plan.results()) {
            columns.push_back({result.name_for(field.name), result.type, !result.counts && gaps});
        }
    }
}

} // namespace

std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const io::Input& input) {
    std::vector<io::OutputColumn> columns;
    add_labels(options, input, columns);
    add_results(options.query, input, columns);
    std::set<std::string_view> names;
    for (const io::OutputColumn& column : columns) {
        if (!names.insert(column.name).second) {
            const std::string message =
                fmt::format("the output has two columns named '{}'", io::shown(column.name));
            if (!io::is_text(options.output.format)) {
                throw Failure(Cause::usage, "{}, which only csv and tsv allow", message);
            }
            notice(message);
        }
    }
    return columns;
}

} // namespace windrow::cli
