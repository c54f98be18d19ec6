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
        style.ticks_per_second = clock.ticks_per_second;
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
void add_other_times(const io::Input& input, engine::Timing& clock) {
    for (const io::InputColumn& column : input.columns()) {
        if (column.role != Role::value || column.type.kind != io::Kind::time ||
            column.type.time.dates) {
            continue;
        }
        const bool has_offsets = column.type.time.origin != io::Origin::wall;
        if (!input.zone() && clock.has_offsets == !has_offsets) {
            throw Failure(Cause::data,
                          "the times of '{}' have {} offset from UTC, unlike others; give --tz to "
                          "say where those without one are",
                          io::shown(column.name), has_offsets ? "an" : "no");
        }
        clock.has_offsets = has_offsets;
    }
}

// The names in its expressions that can only be those of input columns.
std::vector<std::string> needed_columns(engine::Query query, const io::Selection& selection) {
    query.then.clear();
    query.having.reset();
    std::vector<std::string> names = query.named_columns();
    std::erase_if(names, [&](const std::string& name) {
        return selection.words.contains(name) || name == "null" ||
               std::ranges::count(query.definitions, name, &engine::Definition::name) > 0;
    });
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

// `read` has what only one of the two tables needs.
io::Input open_table(const AggregateOptions& options, const std::vector<std::string>& files,
                     const io::Selection& selection, io::ReadOptions read, bool awaited,
                     bool* guessed) {
    constexpr int reader_share = 8; // of --memory
    read.awaited = awaited;
    read.guessed = guessed;
    read.types_copies = selection.keep && !io::is_text(options.output.format);
    read.copies_to = options.output.format;
    read.text.keys = selection.keys;
    std::ranges::copy_if(selection.named, std::back_inserter(read.text.named),
                         [&](const std::string& name) { return !selection.words.contains(name); });
    for (const auto* const names : {&selection.values, &selection.keys}) {
        read.text.named.insert(read.text.named.end(), names->begin(), names->end());
        read.text.needed.insert(read.text.needed.end(), names->begin(), names->end());
    }
    if (selection.time) {
        read.text.named.push_back(*selection.time);
        std::ranges::copy(split_at_commas(*selection.time), std::back_inserter(read.text.needed));
    }
    read.text.all_members = selection.all_values || selection.keep;
    read.text.positions_matter = positions_matter(options.query);
    read.memory = options.memory / reader_share / (options.query.at ? 2 : 1);
    io::TimeOptions times = options.times;
    times.least_ticks_per_second = options.lateness.resolution();
    for (const engine::Duration& length : options.query.durations()) {
        times.least_ticks_per_second = std::max(times.least_ticks_per_second, length.resolution());
        times.within_days |= length.nanoseconds != 0;
    }
    return {files, read, selection, times};
}

const io::InputColumn& time_of(const io::Input& input) {
    return input.columns()[input.with(Role::time).lo];
}

std::span<const io::InputColumn> columns_in(const io::Input& input, Role role) {
    return std::span(input.columns()).subspan(input.with(role).lo, input.with(role).size());
}

engine::Columns values_of(const io::Input& input, const engine::Query& query) {
    engine::Columns columns;
    std::set<std::string> seen;
    for (const io::InputColumn& field : columns_in(input, Role::value)) {
        if (!seen.insert(field.name).second) {
            throw Failure(Cause::usage, "two value columns are named '{}'; choose one with -c",
                          io::shown(field.name));
        }
        columns.emplace_back(column_of(field)).aggregated &= !query.computes(field.name);
    }
    return columns;
}

engine::Surroundings surroundings_of(const io::Input& input) {
    engine::Surroundings surroundings{{}, input.all_names()};
    std::ranges::transform(columns_in(input, Role::key), std::back_inserter(surroundings.keys),
                           column_of);
    return surroundings;
}

// The zone of one table says nothing of the other's clocks.
engine::OtherTable other_table(const io::Input& at, const io::Input& input,
                               const engine::Query& query, bool told_zone) {
    const io::InputColumn& time = time_of(at);
    const bool wall = time.type.time.origin == io::Origin::wall;
    const auto has_times = [](const io::InputColumn& of) {
        return std::ranges::any_of(of.files, [](const io::Witness& file) {
            return file.evidence.stored || file.evidence.times.origin;
        });
    };
    if (!told_zone && has_times(time) && has_times(time_of(input)) &&
        wall != (time_of(input).type.time.origin == io::Origin::wall)) {
        throw Failure(Cause::data,
                      "the times of {} have no offset from UTC, unlike those of {}; give --tz to "
                      "say where they are",
                      (wall ? time : time_of(input)).files[0].file,
                      (wall ? time_of(input) : time).files[0].file);
    }
    engine::OtherTable other{values_of(at, query), surroundings_of(at), time.name};
    other.surroundings.ticks_per_second = time.type.time.ticks_per_second;
    return other;
}

} // namespace

io::Input open_input(const AggregateOptions& options, bool awaited, bool* guessed) {
    io::ReadOptions read = options.read;
    read.text.needed = needed_columns(options.query, options.selection);
    read.may_match = row_test(options);
    return open_table(options, options.files, options.selection, read, awaited, guessed);
}

io::Input open_at(const AggregateOptions& options, bool awaited, bool* guessed) {
    return open_table(options, options.at.files, options.at.selection, options.at.read, awaited,
                      guessed);
}

engine::SharedPlan plan_for(engine::Query query, const io::Input& input, const io::Input* at) {
    const auto other =
        at != nullptr
            ? std::optional(other_table(*at, input, query, query.clock().zone.has_value()))
            : std::nullopt;
    if (query.timing) {
        const io::InputColumn& time = time_of(input);
        const std::int64_t ticks = time.type.time.ticks_per_second;
        const std::int64_t unit = time.files[0].request.notation.time_unit.value_or(1);
        const bool counts = time.type.time.origin == io::Origin::epoch;
        query.timing = {ticks, time.type.time.zone, counts ? ticks / unit : ticks,
                        query.timing->along, time.type.time.origin != io::Origin::wall};
        query.time = time.name;
    }
    engine::Timing& clock = query.timing ? *query.timing : query.untimed;
    clock.zone = input.zone();
    add_other_times(input, clock);
    if (at != nullptr) {
        add_other_times(*at, clock);
    }
    engine::Columns columns = values_of(input, query);
    return engine::bind_query(std::move(query), std::move(columns), surroundings_of(input),
                              other ? &*other : nullptr);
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
