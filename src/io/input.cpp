#include "src/io/input.hpp"

#include <filesystem>
#include <utility>

#include "src/io/strings.hpp"
#include "src/io/time/spelling.hpp"

namespace windrow::io {
namespace {

bool has_negative(const Array& array, std::int64_t rows) {
    const auto* const values = array.as<std::int64_t>();
    return array.type == Type::i64 &&
           std::any_of(values, values + rows, [](auto x) { return x < 0; });
}

} // namespace

Input::Input(std::vector<std::string> paths, ReadOptions options, const Selection& selection,
             const TimeOptions& times)
    : options_(std::move(options)), ambiguous_(times.ambiguous) {
    if (paths.empty()) {
        paths.emplace_back("-");
    }
    if (std::count(paths.begin(), paths.end(), "-") > 1) {
        throw Failure(Cause::usage, "standard input ('-') is named twice");
    }
    std::vector<Choice> choices;
    std::vector<std::string> skipped;
    for (const std::string& path : paths) {
        Part& part = parts_.emplace_back(Part{path, open_reader(path, options_)});
        if (parts_.size() == 1) {
            choices = choose(*part.reader, selection,
                             selection.keep && needs_arrow(options_.copies_to) &&
                                 part.reader->fields().at(0).from_arrow,
                             skipped);
        }
        survey(part, choices, times);
    }
    keep_numeric(choices, skipped, selection.all_values);
    settle_columns(choices, times, !selection.named.empty() || !selection.perhaps_named.empty());
    rewind(false);
}

Span Input::with(Role role) const {
    const auto has_role = [&](const InputColumn& column) { return column.role == role; };
    const auto first = std::find_if(columns_.begin(), columns_.end(), has_role);
    return {first - columns_.begin(),
            std::find_if_not(first, columns_.end(), has_role) - columns_.begin()};
}

void Input::survey(Part& part, const std::vector<Choice>& choices, const TimeOptions& times) {
    Reader& reader = *part.reader;
    const bool first = parts_.size() == 1;
    const std::vector<std::size_t> fields =
        first ? std::vector<std::size_t>() : find_again(reader, choices, options_.notice);
    const bool two_columns = !choices.empty() && choices.back().role == Role::clock;
    for (std::size_t i = 0; i < choices.size(); ++i) {
        const Role role = choices[i].role;
        Notation& told = part.requests
                             .emplace_back(Request{first ? choices[i].field : fields[i], role,
                                                   told_notation(role, options_)})
                             .notation;
        if (two_columns && told.time_format && is_timed(role)) {
            told.time_format = split_time_format(*told.time_format).at(role == Role::clock ? 1 : 0);
        }
    }
    part.name = reader.source().name();
    part.evidence = reader.survey(part.requests);
    for (std::size_t i = 0;
         i < choices.size() && times.within_days && !two_columns && !options_.text.strict; ++i) {
        const Evidence& evidence = part.evidence[i];
        const bool stored = evidence.stored && evidence.stored->kind == Kind::time;
        const bool dates = choices[i].role == Role::time &&
                           (stored ? evidence.stored->time.dates
                                   : evidence.times.origin && !evidence.times.past_midnight);
        for (std::size_t field = 0; dates && field < reader.fields().size(); ++field) {
            if (reader.holds_times_of_day(field)) {
                throw Failure(
                    Cause::data,
                    "{0}, column '{1}' has only dates, and '{2}' has times of day; say --time "
                    "DATE,TIME as in --time '{1},{2}', or give the durations in days",
                    part.name, shown(choices[i].name), shown(reader.fields()[field].name));
            }
        }
    }
    part.rows = {rows_.value_or(0), rows_.value_or(0) + reader.rows().value_or(0)};
    rows_ = rows_ && reader.rows() ? std::optional(part.rows.hi) : std::nullopt;
    rereadable_ = rereadable_ && reader.rereadable();
    if (!first) {
        close(part);
    }
}

void Input::drop(std::vector<Choice>& choices, std::ptrdiff_t column) {
    choices.erase(choices.begin() + column);
    for (Part& part : parts_) {
        part.requests.erase(part.requests.begin() + column);
        part.evidence.erase(part.evidence.begin() + column);
    }
}

// A column is a value by default only if it is numeric in every file.
void Input::keep_numeric(std::vector<Choice>& choices, std::vector<std::string>& skipped,
                         bool by_default) {
    for (std::ptrdiff_t i = 0; i < std::ssize(choices) && choices[i].role == Role::value;) {
        const auto words = std::find_if(parts_.begin(), parts_.end(), [&](const Part& part) {
            return !part.evidence[i].not_numeric.empty();
        });
        if (words == parts_.end()) {
            ++i;
        } else if (choices[i].by_default) {
            skipped.push_back(fmt::format("'{}' (in {} {})", shown(choices[i].name), words->name,
                                          words->evidence[i].not_numeric));
            drop(choices, i);
        } else {
            throw Failure(Cause::data, "{}, column '{}': {}", words->name, shown(choices[i].name),
                          words->evidence[i].not_numeric);
        }
    }
    if (by_default &&
        (choices.empty() || choices[0].role != Role::value || !choices[0].by_default)) {
        throw Failure(Cause::data, "{} has no numeric column: {}", parts_[0].name,
                      fmt::join(skipped, ", "));
    }
    if (!skipped.empty()) {
        options_.notice(fmt::format("skipped as not numeric: {}", fmt::join(skipped, ", ")));
    }
}

// Durations that `may_meet` in an expression get one unit, and the others one for each column.
void Input::settle_columns(std::vector<Choice>& choices, const TimeOptions& times, bool may_meet) {
    std::vector<Witness> meeting;
    for (std::size_t i = 0; i < choices.size(); ++i) {
        const Choice& choice = choices[i];
        if (!is_utf8(choice.name)) {
            throw Failure(Cause::data, "{}: the name '{}' {}", parts_[0].name, shown(choice.name),
                          not_utf8);
        }
        std::vector<Witness> files;
        for (Part& part : parts_) {
            files.push_back({part.name, part.evidence[i], part.requests[i].notation});
        }
        settle(columns_.emplace_back(InputColumn{choice.role, choice.name, choice.only_named}),
               files, options_, times.zone);
        if (may_meet && choice.role == Role::value) {
            std::copy(files.begin(), files.end(), std::back_inserter(meeting));
        } else {
            share_duration_unit(files, options_.notice);
        }
    }
    share_duration_unit(meeting, options_.notice);
    if (const Span time = with(Role::time); !time.empty()) {
        TimeStyle& style = columns_[time.lo].type.time;
        style.ticks_per_second = std::max(style.ticks_per_second, times.least_ticks_per_second);
        if (columns_.back().role == Role::clock) {
            const TimeStyle& clock = columns_.back().type.time;
            style = {std::max(style.ticks_per_second, clock.ticks_per_second), clock.origin,
                     style.zone};
            columns_.pop_back();
        }
    }
    // The keys and the time go out as Arrow has them only if all of them can.
    const Span labels{with(Role::value).size(), with(Role::copy).lo};
    std::int64_t copied = 0;
    bool as_arrow = true;
    for (; labels.hi + copied < std::ssize(columns_) && !choices[labels.hi + copied].by_default;
         ++copied) {
        as_arrow &= columns_[labels.hi + copied].type.kind == Kind::arrow;
    }
    for (std::int64_t i = labels.lo; copied > 0 && i < labels.hi; ++i) {
        columns_[i].hidden = as_arrow;
    }
    for (; !as_arrow && copied > 0; --copied) {
        drop(choices, labels.hi);
        columns_.erase(columns_.begin() + labels.hi);
    }
    for (Part& part : parts_) {
        part.evidence = {};
    }
}

void Input::close(Part& part) {
    if (part.path != "-" && std::filesystem::is_regular_file(part.path)) {
        part.reader.reset();
    }
}

void Input::rewind(bool times_only, std::optional<Span> rows) {
    const Span time = with(Role::time);
    wanted_ = {0, std::ssize(columns_)};
    if (!time.empty()) {
        const TimeStyle& style = columns_[time.lo].type.time;
        timeline_.emplace(style, ambiguous_);
        wanted_ = times_only ? Span{time.lo - (style.zone ? with(Role::key).size() : 0), time.hi}
                             : wanted_;
    }
    wanted_rows_ = rows;
    for (current_ = 0; rows && parts_.at(current_).rows.hi <= rows->lo;) {
        ++current_;
    }
    begun_ = false;
}

void Input::begin(Part& part, std::int64_t batch_rows) {
    if (!part.reader) {
        part.reader = open_reader(part.path, options_);
    }
    std::vector<Request> requests(part.requests.begin() + wanted_.lo,
                                  part.requests.begin() + wanted_.hi);
    requests.insert(requests.end(), part.requests.begin() + std::ssize(columns_),
                    part.requests.end());
    if (std::any_of(requests.begin(), requests.end(), [&](const Request& request) {
            return request.field >= part.reader->fields().size();
        })) {
        throw Failure(Cause::data, "{} changed while it was waiting to be read", part.path);
    }
    part.reader->select(requests, batch_rows);
    if (wanted_rows_) {
        const Span own = wanted_rows_->overlap(part.rows);
        part.reader->narrow({own.lo - part.rows.lo, own.hi - part.rows.lo});
    }
}

// Brings a file's columns to the types of the whole input.
void Input::conform(Delivery& delivery, const Part& part) {
    std::vector<Array>& arrays = delivery.batch.columns;
    const std::int64_t rows = delivery.batch.rows;
    std::optional<Array> clock;
    if (part.requests.size() > columns_.size()) {
        clock = arrays.back();
        arrays.pop_back();
    }
    arrays.insert(arrays.begin(), rows > 0 ? wanted_.lo : 0, Array{});
    for (std::int64_t i = wanted_.lo; i < wanted_.hi && rows > 0; ++i) {
        InputColumn& column = columns_[i];
        if (column.role == Role::time) {
            TimeStyle style = part.requests[i].notation.type.time;
            if (clock) {
                arrays[i] = at_times_of_day(delivery, arrays[i], style, *clock,
                                            part.requests.back().notation.type.time);
            }
            const Span keys = with(Role::key);
            arrays[i] = timeline_.value().convert(delivery, arrays[i], style,
                                                  std::span(arrays).subspan(keys.lo, keys.size()));
        } else if (column.type.kind == Kind::number) {
            column.negative = column.negative || (column.may_widen && parts_.size() > 1 &&
                                                  has_negative(arrays[i], rows));
            column.type.type =
                ValueType{column.type.type, column.negative}.joined({arrays[i].type}).type;
            arrays[i] = converted(arrays[i], rows, column.type.type);
        }
    }
}

Delivery Input::next(std::int64_t batch_rows) {
    Part& part = parts_.at(current_);
    if (!std::exchange(begun_, true)) {
        begin(part, batch_rows);
    }
    Delivery delivery = part.reader->next();
    conform(delivery, part);
    if (delivery.share) {
        delivery.share =
            (static_cast<double>(current_) + *delivery.share) / static_cast<double>(parts_.size());
    }
    if (delivery.last &&
        (wanted_rows_ ? part.rows.hi < wanted_rows_->hi : current_ + 1 < parts_.size())) {
        close(part);
        ++current_;
        begun_ = delivery.last = false;
    }
    if (delivery.last && timeline_) {
        timeline_->finish();
    }
    return delivery;
}

void Input::wait() const {
    if (is_live()) {
        parts_.at(current_).reader->source().wait();
    }
}

} // namespace windrow::io
