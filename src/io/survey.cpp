#include "src/io/survey.hpp"

#include "src/io/strings.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

bool holds_times_of_day(Reader& reader, std::size_t field, const InputColumns& columns) {
    const std::string& name = reader.fields()[field].name;
    const Evidence& known = reader.fields()[field].evidence;
    if (known.not_numeric.empty()) { // only its name can tell that a column of 8 or 0810 does
        return is_among(name, "time|hour|hr|hh|hhmm|hhmmss|uhrzeit|stunde|heure|hora") &&
               std::ranges::none_of(columns, [&](const InputColumn& column) {
                   return column.field == field && !column.by_default;
               });
    }
    const bool text = known.stored ? known.stored->kind == Kind::text : known.around.separator != 0;
    const auto times = text ? reader.survey({{field, Role::clock}})[0].times : TimeEvidence{};
    return times.has_colon && times.past_midnight && !times.misfit;
}

// Otherwise every row would count as midnight's.
void refuse_lone_date(Reader& reader, const InputColumn& time, const InputColumns& columns) {
    const Evidence& evidence = time.files.back().evidence;
    const bool stored = evidence.stored && evidence.stored->kind == Kind::time;
    const bool dates = stored ? evidence.stored->time.dates
                              : evidence.times.origin && !evidence.times.past_midnight;
    for (std::size_t field = 0; dates && field < reader.fields().size(); ++field) {
        if (holds_times_of_day(reader, field, columns)) {
            throw Failure(Cause::data,
                          "{0}, column '{1}' has only dates, and '{2}' has times of day; say "
                          "--time DATE,TIME as in --time '{1},{2}', or give the durations in days",
                          reader.source().name(), shown(time.name),
                          shown(reader.fields()[field].name));
        }
    }
}

void hear(Reader& reader, InputColumns& columns, const ReadOptions& options, bool within_days) {
    const bool split = !columns.empty() && columns.back().role == Role::clock;
    std::vector<Request> requests;
    for (const InputColumn& column : columns) {
        Notation told = told_notation(column.read_as(), options);
        if (split && told.time_format && is_timed(column.role)) {
            told.time_format = split_time_format(*told.time_format).at(column.role == Role::clock);
        }
        requests.push_back({column.field, column.read_as(), told});
    }
    const std::vector<Evidence> evidence = reader.survey(requests);
    for (std::size_t i = 0; i < columns.size(); ++i) {
        columns[i].files.push_back({reader.source().name(), evidence[i], requests[i]});
        if (columns[i].role == Role::time && within_days && !split && !options.text.strict) {
            refuse_lone_date(reader, columns[i], columns);
        }
    }
}

// What the first file would be read with by itself. Null if the others should not be tried with
// that.
std::optional<std::vector<Request>> requests_alone(InputColumns columns, const ReadOptions& options,
                                                   const TimeOptions& times) try {
    std::vector<Request> requests;
    for (InputColumn& column : columns) {
        const Evidence& evidence = column.files[0].evidence;
        if ((column.read_as() == Role::value && !evidence.not_numeric.empty()) ||
            (is_timed(column.role) && evidence.stored && evidence.times.unordered)) {
            return std::nullopt;
        }
        settle(column, options, times.zone);
        requests.push_back(column.files[0].request);
    }
    return requests;
} catch (const Failure&) {
    return std::nullopt;
}

// If so, a file cannot be taken to write numbers and dates as the first does just because it can be
// read that way.
bool conventions_differ(const InputColumn& column) {
    const Evidence& first = column.files[0].evidence;
    return std::any_of(column.files.begin() + 1, column.files.end(), [&](const Witness& file) {
        const NumberEvidence& numbers = file.evidence.numbers;
        const TimeEvidence& times = file.evidence.times;
        return (numbers.mark != 0 ? numbers.mark != first.numbers.mark &&
                                        (first.numbers.mark != 0 || !first.numbers.open.empty())
                                  : !numbers.open.empty() && first.numbers.mark == 0) ||
               (times.unordered && (!times.shown || times.shown != first.times.shown));
    });
}

// Gives the survey's columns a witness for each file; with `likeness`, for each that is unlike the
// first.
void hear_files(InputFiles& files, bool keep, const TimeOptions& times, bool likeness, Survey& to) {
    struct Heard {
        InputColumns columns = {}; // none if it is like the first
        std::optional<std::int64_t> rows = {};
        bool rereadable = true;
        std::string manner = {};
        bool can_seek = false;
    };
    const ReadOptions& options = files.options();
    const InputColumns chosen = to.columns;
    const auto hear_file = [&](std::size_t index) {
        Reader& reader = files.open(index);
        Heard heard{chosen, reader.rows(), reader.rereadable(), reader.manner(), reader.can_seek()};
        if (index > 0) {
            find_again(reader, heard.columns, keep, options.notice);
        }
        hear(reader, heard.columns, options, times.within_days);
        return heard;
    };
    const Heard first = hear_file(0);
    const auto requests = likeness ? requests_alone(first.columns, options, times) : std::nullopt;
    const auto hear_later = [&](std::size_t index) {
        const bool like = requests && files.is_like_first(index, *requests);
        Heard heard = like ? Heard{.manner = first.manner} : hear_file(index);
        files[index].close();
        return heard;
    };
    InputFiles::InTurn<Heard> ahead(files, {1, std::ssize(files)}, hear_later);
    std::optional<Span> rows = Span{};
    for (std::size_t index = 0; index < files.size(); ++index) {
        std::optional<Heard> small = index > 0 ? ahead.next() : first;
        Heard heard = small ? std::move(*small) : hear_later(index);
        for (std::size_t i = 0; i < heard.columns.size(); ++i) {
            files[index].witness = to.columns[i].files.size();
            to.columns[i].files.push_back(std::move(heard.columns[i].files[0]));
        }
        files[index].rows = rows = rows && heard.rows
                                       ? std::optional(Span{rows->hi, rows->hi + *heard.rows})
                                       : std::nullopt;
        to.rereadable &= heard.rereadable;
        to.can_seek &= heard.can_seek && rows;
        const auto known = std::ranges::find_if(
            to.manners, [&](const auto& manner) { return manner.first == heard.manner; });
        ++(known != to.manners.end() ? *known : to.manners.emplace_back(heard.manner, 0)).second;
    }
}

// A column is a value by default only if it is numeric in every file. Where rows may be bad, one
// that is asked for, or numeric in the first, has bad cells instead.
bool is_skipped(const InputColumn& column, BadRows bad_rows, std::vector<std::string>& skipped) {
    const auto is_stored = [](const Witness& file) { return file.evidence.stored.has_value(); };
    if (bad_rows != BadRows::error && std::ranges::none_of(column.files, is_stored)) {
        return false;
    }
    for (const auto& [file, evidence, request] : column.files) {
        if (column.read_as() == Role::value && !evidence.not_numeric.empty()) {
            const std::string name = shown(column.name);
            if (!column.by_default) {
                throw Failure(Cause::data, "{}, column '{}': {}", file, name, evidence.not_numeric);
            }
            skipped.push_back(fmt::format("'{}' (in {} {})", name, file, evidence.not_numeric));
            return true;
        }
    }
    return false;
}

// Durations that `may_meet` in an expression get one unit, and the others one for each column.
void settle_all(InputColumns& columns, const ReadOptions& options, const TimeOptions& times,
                bool may_meet) {
    std::vector<Witness*> meeting;
    for (InputColumn& column : columns) {
        if (!is_utf8(column.name)) {
            throw Failure(Cause::data, "{}: the name '{}' {}", column.files[0].file,
                          shown(column.name), not_utf8);
        }
        settle(column, options, times.zone);
        if (!may_meet || column.role != Role::value) {
            share_duration_unit(std::exchange(meeting, {}), options.notice);
        }
        std::ranges::for_each(column.files, [&](Witness& file) { meeting.push_back(&file); });
    }
    share_duration_unit(meeting, options.notice);
}

// The keys and the time go out as Arrow has them only if all of them can.
void choose_label_copies(InputColumns& columns) {
    const auto is_one = [](const auto& of) { return of.role == Role::copy && !of.by_default; };
    const auto is_lost = [&](const auto& of) { return is_one(of) && of.type.kind != Kind::arrow; };
    if (std::ranges::any_of(columns, is_lost)) {
        std::erase_if(columns, is_one);
    }
    const bool copied = std::ranges::any_of(columns, is_one);
    for (InputColumn& column : columns) {
        column.hidden = copied && (column.role == Role::key || column.role == Role::time);
    }
}

} // namespace

Survey survey(InputFiles& files, const Selection& selection, const TimeOptions& times) {
    const ReadOptions& options = files.options();
    Survey result;
    std::vector<std::string> skipped;
    InputColumns& columns = result.columns =
        choose(files.open(0), selection, needs_arrow(options.copies_to), skipped);
    std::ranges::transform(files.open(0).fields(), std::back_inserter(result.names), &Field::name);

    hear_files(files, selection.keep, times, files.size() > 1, result);
    if (!columns.empty() && columns[0].files.size() < files.size() &&
        std::ranges::any_of(columns, conventions_differ)) {
        std::ranges::for_each(columns, [](InputColumn& column) { column.files.clear(); });
        result.manners.clear();
        hear_files(files, selection.keep, times, false, result);
    }

    std::erase_if(columns, [&](const InputColumn& column) {
        return is_skipped(column, options.text.bad_rows, skipped);
    });
    if (selection.all_values && selection.needs_values &&
        (columns.empty() || columns[0].role != Role::value || !columns[0].by_default)) {
        throw Failure(Cause::data, "{} has no numeric column: {}", files.open(0).source().name(),
                      fmt::join(skipped, ", "));
    }
    if (!skipped.empty() && selection.needs_values) {
        options.notice(fmt::format("skipped as not numeric: {}", fmt::join(skipped, ", ")));
    }
    settle_all(columns, options, times, !selection.named.empty());
    choose_label_copies(columns);
    if (columns.back().role == Role::clock) {
        result.clock = columns.back();
        columns.pop_back();
    }
    if (const auto time = std::ranges::find(columns, Role::time, &InputColumn::role);
        time != columns.end()) {
        TimeStyle& style = time->type.time;
        const TimeStyle clock = result.clock.value_or(*time).type.time;
        style = {std::max({style.ticks_per_second, clock.ticks_per_second,
                           times.least_ticks_per_second}),
                 clock.origin, style.zone, style.dates && !result.clock};
    }
    return result;
}

} // namespace windrow::io
