#include "src/cli/layout.hpp"

#include <set>

#include "src/cli/process.hpp"
#include "src/io/strings.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;
using io::Role;

void add_labels(const AggregateOptions& options, const io::Input& input, std::size_t results,
                std::vector<io::OutputColumn>& columns) {
    const engine::Window& window = options.query.window;
    const bool rolling = window.shape == Shape::rolling;
    io::OutputColumn bound{"", Type::i64};
    for (const io::InputColumn& from : input.columns()) {
        const io::ColumnType& type = from.type;
        const io::OutputColumn column{
            from.name,
            rolling || type.kind == io::Kind::text ? type.type : ops::widened(type.type),
            type.kind == io::Kind::number && (from.nullable || from.may_widen),
            type.kind,
            type.time,
            type.arrow};
        if (!from.hidden && (from.role == Role::key || (rolling && from.role != Role::value))) {
            columns.push_back(column);
        }
        bound = from.role == Role::time && window.over_time() ? column : bound;
    }
    // Row buckets have no labels where those would turn a plain array into a structured one.
    const bool plain =
        !io::is_text(options.output.format) && !options.query.on_table() && results == 1;
    if (window.shape == Shape::bucket && !plain) {
        for (const char* const name : {"start", "end"}) {
            columns.emplace_back(bound).name = name;
        }
    }
}

// Whether a result that is not a count can be missing.
bool can_be_missing(const engine::Query& query, const io::Input& input) {
    const engine::Window& window = query.window;
    const auto has_gaps = [](const io::InputColumn& column) {
        return column.role == Role::value &&
               (column.nullable || column.may_widen || ops::is_float(column.type.type));
    };
    return query.least_values() > 1 || window.closed != engine::Closed::right || window.fill ||
           window.shape == Shape::whole || !query.then.empty() ||
           std::any_of(input.columns().begin(), input.columns().end(), has_gaps);
}

// Whether a row of missing values could change a result.
bool positions_matter(const engine::Query& query) {
    return query.window.shape != Shape::whole || !query.expressions.empty() ||
           std::any_of(
               query.aggregates.begin(), query.aggregates.end(), [](const std::string& name) {
                   return io::is_among(name.substr(0, name.find(':')), "argmin|argmax|ewma|rank");
               });
}

} // namespace

io::Input open_input(const AggregateOptions& options, bool awaited, bool* guessed) {
    constexpr int reader_share = 8; // of --memory
    io::ReadOptions read = options.read;
    read.awaited = awaited;
    read.guessed = options.files.size() == 1 ? guessed : nullptr; // others are opened twice
    read.copies_to = options.output.format;
    const io::Selection& selection = options.selection;
    read.text.keys = selection.keys;
    for (const auto* const names : {&selection.values, &selection.named, &selection.keys}) {
        read.text.named.insert(read.text.named.end(), names->begin(), names->end());
    }
    read.text.named.insert(read.text.named.end(), selection.time ? 1 : 0,
                           selection.time.value_or(""));
    read.text.positions_matter = positions_matter(options.query);
    read.memory = options.memory / reader_share;
    io::TimeOptions times = options.times;
    times.least_ticks_per_second =
        std::max(options.query.window.resolution(), options.lateness.resolution());
    const engine::Window& window = options.query.window;
    for (const auto& length :
         {window.span, window.every, window.gap, std::optional(window.offset)}) {
        times.within_days |= length && length->nanoseconds != 0;
    }
    return {options.files, read, selection, times};
}

engine::SharedPlan plan_for(engine::Query query, const io::Input& input) {
    if (query.timing) {
        const io::TimeStyle& style = input.columns()[input.with(Role::time).lo].type.time;
        query.timing = {style.ticks_per_second, style.zone};
    }
    engine::Columns columns;
    std::set<std::string> seen;
    for (std::int64_t i = 0; i < input.with(Role::value).size(); ++i) {
        const io::InputColumn& field = input.columns()[i];
        if (!seen.insert(field.name).second) {
            throw Failure(Cause::usage, "two value columns are named '{}'; choose one with -c",
                          io::shown(field.name));
        }
        const bool hidden =
            std::any_of(query.expressions.begin(), query.expressions.end(),
                        [&](const auto& other) { return other.name == field.name; });
        columns.push_back(
            {field.name, field.type.type, field.may_widen, !field.only_named && !hidden});
    }
    return engine::bind_query(std::move(query), std::move(columns));
}

std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const engine::Plan& plan, const io::Input& input) {
    const std::vector<engine::ResultKind>& results = plan.results;
    std::vector<io::OutputColumn> columns;
    add_labels(options, input, results.size(), columns);
    const bool gaps = can_be_missing(options.query, input);
    for (const engine::ResultKind& result : results) {
        columns.push_back({result.name, result.type, !result.counts && gaps});
    }
    std::set<std::string_view> names;
    for (const io::OutputColumn& column : columns) {
        if (!names.insert(column.name).second) {
            const std::string message =
                fmt::format("the output has two columns named '{}'", io::shown(column.name));
            if (!io::is_text(options.output.format)) {
                throw Failure(Cause::usage, "{}, which only csv and tsv allow", message);
            }
            notice_once(message);
        }
    }
    return columns;
}

} // namespace windrow::cli
