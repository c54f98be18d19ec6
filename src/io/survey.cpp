#include "src/io/survey.hpp"

#include <filesystem>

#include "src/io/strings.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

struct Column {
    Choice choice;
    std::vector<Witness> files = {};
    InputColumn settled = {choice.role, choice.name, choice.only_named};
};

// Otherwise every row would count as midnight's.
void refuse_lone_date(Reader& reader, const Column& time, const std::vector<Choice>& choices) {
    const Evidence& evidence = time.files.back().evidence;
    const bool stored = evidence.stored && evidence.stored->kind == Kind::time;
    const bool dates = stored ? evidence.stored->time.dates
                              : evidence.times.origin && !evidence.times.past_midnight;
    for (std::size_t field = 0; dates && field < reader.fields().size(); ++field) {
        // Only its name can tell that a column of 8 or 0810 is one.
        const bool named = is_among(reader.fields()[field].name,
                                    "time|hour|hr|hh|hhmm|hhmmss|uhrzeit|stunde|heure|hora") &&
                           reader.fields()[field].not_numeric.empty() &&
                           std::ranges::none_of(choices, [&](const Choice& choice) {
                               return choice.field == field && !choice.by_default;
                           });
        if (named || reader.holds_times_of_day(field)) {
            throw Failure(Cause::data,
                          "{0}, column '{1}' has only dates, and '{2}' has times of day; say "
                          "--time DATE,TIME as in --time '{1},{2}', or give the durations in days",
                          reader.source().name(), shown(time.choice.name),
                          shown(reader.fields()[field].name));
        }
    }
}

void hear(Reader& reader, const std::vector<Choice>& choices, std::vector<Column>& columns,
          const ReadOptions& options, bool within_days) {
    const bool split = !choices.empty() && choices.back().role == Role::clock;
    std::vector<Request> requests;
    for (const Choice& choice : choices) {
        Notation told = told_notation(choice.role, options);
        if (split && told.time_format && is_timed(choice.role)) {
            told.time_format = split_time_format(*told.time_format).at(choice.role == Role::clock);
        }
        requests.push_back({choice.field, choice.role, told});
    }
    const std::vector<Evidence> evidence = reader.survey(requests);
    for (std::size_t i = 0; i < columns.size(); ++i) {
        columns[i].files.push_back({reader.source().name(), evidence[i], requests[i]});
        if (choices[i].role == Role::time && within_days && !split && !options.text.strict) {
            refuse_lone_date(reader, columns[i], choices);
        }
    }
}

// A column is a value by default only if it is numeric in every file.
bool is_skipped(const Column& column, std::vector<std::string>& skipped) {
    for (const auto& [file, evidence, request] : column.files) {
        if (request.role != Role::value || evidence.not_numeric.empty()) {
            continue;
        }
        const std::string name = shown(column.choice.name);
        if (!column.choice.by_default) {
            throw Failure(Cause::data, "{}, column '{}': {}", file, name, evidence.not_numeric);
        }
        skipped.push_back(fmt::format("'{}' (in {} {})", name, file, evidence.not_numeric));
        return true;
    }
    return false;
}

// Durations that `may_meet` in an expression get one unit, and the others one for each column.
void settle_all(std::vector<Column>& columns, const ReadOptions& options, const TimeOptions& times,
                bool may_meet) {
    std::vector<Witness*> meeting;
    for (auto& [choice, files, settled] : columns) {
        if (!is_utf8(choice.name)) {
            throw Failure(Cause::data, "{}: the name '{}' {}", files[0].file, shown(choice.name),
                          not_utf8);
        }
        settle(settled, files, options, times.zone);
        if (!may_meet || choice.role != Role::value) {
            share_duration_unit(std::exchange(meeting, {}), options.notice);
        }
        std::ranges::transform(files, std::back_inserter(meeting),
                               [](Witness& file) { return &file; });
    }
    share_duration_unit(meeting, options.notice);
}

// The keys and the time go out as Arrow has them only if all of them can.
void choose_label_copies(std::vector<Column>& columns) {
    const auto is_one = [](const Column& of) {
        return of.choice.role == Role::copy && !of.choice.by_default;
    };
    if (std::ranges::any_of(columns, [&](const Column& column) {
            return is_one(column) && column.settled.type.kind != Kind::arrow;
        })) {
        std::erase_if(columns, is_one);
    }
    const bool copied = std::ranges::any_of(columns, is_one);
    for (Column& column : columns) {
        column.settled.hidden =
            copied && (column.choice.role == Role::key || column.choice.role == Role::time);
    }
}

} // namespace

void InputFile::close() {
    if (path != "-" && std::filesystem::is_regular_file(path)) {
        reader.reset();
    }
}

Survey survey(std::vector<std::string> paths, const ReadOptions& options,
              const Selection& selection, const TimeOptions& times) {
    paths.resize(std::max<std::size_t>(paths.size(), 1), "-");
    if (std::ranges::count(paths, "-") > 1) {
        throw Failure(Cause::usage, "standard input ('-') is named twice");
    }
    Survey result;
    std::vector<Choice> choices;
    std::vector<Column> columns;
    std::vector<std::string> skipped;
    std::optional<Span> rows = Span{};
    for (const std::string& path : paths) {
        InputFile& file = result.files.emplace_back(InputFile{path, open_reader(path, options)});
        Reader& reader = *file.reader;
        if (&path == paths.data()) {
            choices = choose(reader, selection, needs_arrow(options.copies_to), skipped);
            std::ranges::transform(choices, std::back_inserter(columns),
                                   [](const Choice& choice) { return Column{choice}; });
        } else {
            find_again(reader, choices, options.notice);
        }
        hear(reader, choices, columns, options, times.within_days);
        file.rows = rows = rows && reader.rows()
                               ? std::optional(Span{rows->hi, rows->hi + *reader.rows()})
                               : std::nullopt;
        result.rereadable &= reader.rereadable();
        if (&path != paths.data()) {
            file.close();
        }
    }

    std::erase_if(columns, [&](const Column& column) { return is_skipped(column, skipped); });
    if (selection.all_values && (columns.empty() || columns[0].choice.role != Role::value ||
                                 !columns[0].choice.by_default)) {
        throw Failure(Cause::data, "{} has no numeric column: {}",
                      result.files[0].reader->source().name(), fmt::join(skipped, ", "));
    }
    if (!skipped.empty()) {
        options.notice(fmt::format("skipped as not numeric: {}", fmt::join(skipped, ", ")));
    }
    settle_all(columns, options, times,
               !selection.named.empty() || !selection.perhaps_named.empty());
    choose_label_copies(columns);
    const TimeStyle clock = columns.back().settled.type.time;
    for (auto& [choice, files, settled] : columns) {
        TimeStyle& style = settled.type.time;
        if (choice.role == Role::time && columns.back().choice.role == Role::clock) {
            style = {std::max(style.ticks_per_second, clock.ticks_per_second), clock.origin,
                     style.zone};
        }
        if (choice.role == Role::time) {
            style.ticks_per_second = std::max(style.ticks_per_second, times.least_ticks_per_second);
        }
        result.columns.insert(result.columns.end(), choice.role == Role::clock ? 0 : 1, settled);
        for (std::size_t i = 0; i < files.size(); ++i) {
            result.files[i].requests.push_back(files[i].request);
        }
    }
    return result;
}

} // namespace windrow::io
