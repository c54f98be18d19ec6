#include "src/cli/layout.hpp"

#include <set>

#include "src/cli/process.hpp"
#include "src/cli/pruning.hpp"
#include "src/core/lists.hpp"
#include "src/io/strings.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;
using io::Role;

io::OutputColumn label_of(const io::InputColumn& from, bool rolling) {
    const io::ColumnType& type = from.type;
    return {from.name,
            rolling || type.kind == io::Kind::text ? type.type : ops::widened(type.type),
            type.kind == io::Kind::number && (from.nullable || from.may_widen),
            type.kind,
            type.time,
            type.arrow,
            type.is_json};
}

// Its times are shown as those of the time column are, or else as another column's or in --tz.
io::TimeStyle style_for(const engine::ResultKind& result, const engine::Query& query,
                        const io::Input& input) {
    const engine::Timing& clock = query.clock();
    if (query.timing) {
        io::TimeStyle style = input.columns()[input.with(Role::time).lo].type.time;
        style.dates = false;
        return style;
    }
    const auto is_time = [](const io::InputColumn& of) { return of.type.kind == io::Kind::time; };
    if (!clock.zone && std::ranges::none_of(input.columns(), is_time)) {
        throw Failure(Cause::usage,
                      "'{}' is a time, so the query needs --time or --tz to know how to write it",
                      io::shown(result.name));
    }
    return {clock.ticks_per_second,
            clock.zone || clock.has_offsets == true ? io::Origin::offset : io::Origin::wall,
            clock.zone};
}

io::OutputColumn output_of(const engine::ResultKind& result, const engine::Query& query,
                           const io::Input& input, bool gaps) {
    const bool number = result.meaning == engine::Meaning::number;
    const io::TimeStyle style =
        result.meaning == engine::Meaning::time ? style_for(result, query, input) : io::TimeStyle{};
    return {result.name, result.type, number && !result.counts && gaps,
            number                                    ? io::Kind::number
            : result.meaning == engine::Meaning::text ? io::Kind::text
                                                      : io::Kind::time,
            style};
}

void add_labels(const AggregateOptions& options, const engine::Plan& plan, const io::Input& input,
                std::vector<io::OutputColumn>& columns) {
    const engine::Window& window = options.query.window;
    const bool rolling = window.shape == Shape::rolling;
    io::OutputColumn bound{"", Type::i64};
    for (const io::InputColumn& from : input.columns()) {
        if (!from.hidden && (from.role == Role::key || (rolling && from.role != Role::value))) {
            columns.push_back(label_of(from, rolling));
        }
        bound = from.role == Role::time && window.over_time() ? label_of(from, rolling) : bound;
    }
    for (auto key = plan.keys.begin(); key != plan.keys.end(); ++key) {
        if (plan.query.computes(key->name)) {
            columns.insert(columns.begin() + (key - plan.keys.begin()),
                           output_of(*key, plan.query, input, true));
        }
    }
    // Row buckets have no labels where those would turn a plain array into a structured one.
    const bool plain = options.output.format >= io::Format::npy && !options.query.on_table() &&
                       plan.results.size() == 1 && !options.query.having;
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
           !query.definitions.empty() || query.where ||
           std::ranges::any_of(query.aggregates, [&](const std::string& text) {
               return text == "rows" || look_up(query, text, Type::i64).aggregate.uses_positions;
           });
}

// The other columns of times must fit the time column, or else stand in for it.
void add_other_times(const io::Input& input, engine::Query& query) {
    engine::Timing& clock = query.timing ? *query.timing : query.untimed;
    clock.zone = input.zone();
    for (const io::InputColumn& column : input.columns()) {
        if (column.role != Role::value || column.type.kind != io::Kind::time ||
            column.type.time.dates) {
            continue;
        }
        const bool has_offsets = column.type.time.origin != io::Origin::wall;
        if (!clock.zone && clock.has_offsets == !has_offsets) {
            throw Failure(Cause::data,
                          "the times of '{}' have {} offset from UTC, unlike others; give --tz to "
                          "say where those without one are",
                          io::shown(column.name), has_offsets ? "an" : "no");
        }
        clock.has_offsets = has_offsets;
    }
}

// The names that can only be those of input columns.
std::vector<std::string> needed_columns(engine::Query query, const io::Selection& selection) {
    query.then.clear();
    query.having.reset();
    std::vector<std::string> names = query.named_columns();
    std::erase_if(names, [&](const std::string& name) {
        return selection.words.contains(name) || name == "null" ||
               std::ranges::count(query.definitions, name, &engine::Definition::name) > 0;
    });
    for (const auto* const more : {&selection.values, &selection.keys}) {
        names.insert(names.end(), more->begin(), more->end());
    }
    const std::vector<std::string> time = split_at_commas(selection.time.value_or(""));
    names.insert(names.end(), time.begin(), selection.time ? time.end() : time.begin());
    return names;
}

engine::StreamColumn column_of(const io::InputColumn& field) {
    const io::Kind kind = field.type.kind;
    return {field.name,
            field.type.type,
            field.may_widen,
            !field.only_named,
            kind == io::Kind::text   ? engine::Meaning::text
            : kind == io::Kind::time ? engine::Meaning::time
                                     : engine::Meaning::number,
            kind == io::Kind::time ? field.type.time.ticks_per_second : 0,
            field.why_text,
            field.files[0].evidence.no_times,
            field.files[0].evidence.duration_unit != 0};
}

} // namespace

io::Input open_input(const AggregateOptions& options, bool awaited, bool* guessed) {
    constexpr int reader_share = 8; // of --memory
    io::ReadOptions read = options.read;
    read.awaited = awaited;
    read.guessed = guessed;
    read.types_copies = options.selection.keep && !io::is_text(options.output.format);
    read.copies_to = options.output.format;
    const io::Selection& selection = options.selection;
    read.text.keys = selection.keys;
    std::ranges::copy_if(selection.named, std::back_inserter(read.text.named),
                         [&](const std::string& name) { return !selection.words.contains(name); });
    for (const auto* const names : {&selection.values, &selection.keys}) {
        read.text.named.insert(read.text.named.end(), names->begin(), names->end());
    }
    read.text.named.insert(read.text.named.end(), selection.time ? 1 : 0,
                           selection.time.value_or(""));
    read.text.needed = needed_columns(options.query, selection);
    read.text.all_members = selection.all_values || selection.keep;
    read.may_match = row_test(options);
    read.text.positions_matter = positions_matter(options.query);
    read.memory = options.memory / reader_share;
    io::TimeOptions times = options.times;
    times.least_ticks_per_second = options.lateness.resolution();
    for (const engine::Duration& length : options.query.durations()) {
        times.least_ticks_per_second = std::max(times.least_ticks_per_second, length.resolution());
        times.within_days |= length.nanoseconds != 0;
    }
    return {options.files, read, selection, times};
}

engine::SharedPlan plan_for(engine::Query query, const io::Input& input) {
    if (query.timing) {
        const io::InputColumn& time = input.columns()[input.with(Role::time).lo];
        const std::int64_t ticks = time.type.time.ticks_per_second;
        const std::int64_t unit = time.files[0].request.notation.time_unit.value_or(1);
        const bool counts = time.type.time.origin == io::Origin::epoch;
        query.timing = {ticks, time.type.time.zone, counts ? ticks / unit : ticks,
                        query.timing->along, time.type.time.origin != io::Origin::wall};
        query.time = time.name;
    }
    add_other_times(input, query);
    engine::Columns columns;
    std::set<std::string> seen;
    for (std::int64_t i = 0; i < input.with(Role::value).size(); ++i) {
        const io::InputColumn& field = input.columns()[i];
        if (!seen.insert(field.name).second) {
            throw Failure(Cause::usage, "two value columns are named '{}'; choose one with -c",
                          io::shown(field.name));
        }
        columns.emplace_back(column_of(field)).aggregated &= !query.computes(field.name);
    }
    const Span keys = input.with(Role::key);
    engine::Surroundings surroundings{{}, input.all_names()};
    std::ranges::transform(std::span(input.columns()).subspan(keys.lo, keys.size()),
                           std::back_inserter(surroundings.keys), column_of);
    return engine::bind_query(std::move(query), std::move(columns), surroundings);
}

std::vector<io::OutputColumn> output_columns(const AggregateOptions& options,
                                             const engine::Plan& plan, const io::Input& input) {
    const std::vector<engine::ResultKind>& results = plan.results;
    std::vector<io::OutputColumn> columns;
    add_labels(options, plan, input, columns);
    const bool gaps = !plan.sections.empty() || can_be_missing(options.query, input);
    for (const engine::ResultKind& result : results) {
        columns.push_back(output_of(result, plan.query, input, gaps));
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
