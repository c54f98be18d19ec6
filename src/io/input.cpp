#include "src/io/input.hpp"

#include <filesystem>
#include <utility>

#include "src/io/open.hpp"
#include "src/io/strings.hpp"

namespace windrow::io {

Input::Input(std::vector<std::string> paths, ReadOptions options, const Selection& selection,
             const TimeOptions& times, const Notice& notice)
    : options_(std::move(options)), ambiguous_(times.ambiguous) {
    if (paths.empty()) {
        paths.emplace_back("-");
    }
    if (std::count(paths.begin(), paths.end(), "-") > 1) {
        throw Failure(Cause::usage, "standard input ('-') is named twice");
    }
    std::vector<Choice> choices;
    for (const std::string& path : paths) {
        Part& part = parts_.emplace_back(Part{path, open_reader(path, options_), {}});
        if (parts_.size() > 1) {
            part.requests = find_again(*part.reader, choices, notice);
        } else {
            choices = choose(*part.reader, selection, notice);
            for (const Choice& choice : choices) {
                part.requests.push_back(choice.request);
                columns_.push_back({choice.request.role,
                                    {choice.name, {}, false, false, {}},
                                    {},
                                    choice.only_named});
            }
        }
        add(part, times);
    }
    rewind(false);
}

Span Input::with(Role role) const {
    const auto has_role = [&](const InputColumn& column) { return column.role == role; };
    const auto first = std::find_if(columns_.begin(), columns_.end(), has_role);
    return {first - columns_.begin(),
            std::find_if_not(first, columns_.end(), has_role) - columns_.begin()};
}

// Makes a key, time or copy hold what a later file has in it, too.
void Input::join(InputColumn& column, const ColumnType& type, const Reader& reader) const {
    ColumnType& known = column.type;
    const bool on_wall = known.time.origin == Origin::wall;
    const bool walls_differ = on_wall != (type.time.origin == Origin::wall);
    if (column.role == Role::time) {
        if (walls_differ && !known.time.zone) {
            throw Failure(
                Cause::data,
                "the times of {} have {} offset from UTC, unlike those of {}; give --tz to "
                "say where those without one are",
                reader.source().name(), on_wall ? "an" : "no", parts_.front().path);
        }
        known.time.ticks_per_second =
            std::max(known.time.ticks_per_second, type.time.ticks_per_second);
    } else if (known.kind != type.kind ||
               (known.kind == Kind::time &&
                (walls_differ || known.time.ticks_per_second != type.time.ticks_per_second))) {
        throw Failure(Cause::data, "{}, column '{}': it holds another kind of value than in {}",
                      reader.source().name(), shown(column.field.name), parts_.front().path);
    }
}

// Widens the columns so that they also hold the values of `part`.
void Input::add(Part& part, const TimeOptions& times) {
    Reader& reader = *part.reader;
    std::vector<std::size_t> values;
    for (std::int64_t i = 0; i < with(Role::value).size(); ++i) {
        values.push_back(part.requests[i].field);
    }
    reader.survey(values);
    const bool first = parts_.size() == 1;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        InputColumn& column = columns_[i];
        const bool value = column.role == Role::value;
        const ColumnType type = value ? ColumnType{} : reader.prepare(part.requests[i]);
        const Field& field = reader.fields()[part.requests[i].field];
        if (value && !field.not_numeric.empty()) {
            throw Failure(Cause::data, "{}, column '{}': {}", reader.source().name(),
                          shown(field.name), field.not_numeric);
        }
        if (first) {
            column.type = type;
        }
        if (column.role == Role::time) {
            part.time = type.time;
            TimeStyle& style = column.type.time;
            style.zone = times.zone;
            style.ticks_per_second = std::max(style.ticks_per_second, times.least_ticks_per_second);
        }
        join(column, type, reader);
        const ValueType held =
            value ? field.values : ValueType{type.type, !ops::is_unsigned(type.type)};
        Field& known = column.field;
        known.values = first ? held : known.values.joined(held);
        known.may_widen = (known.may_widen || field.may_widen) && !ops::is_float(known.values.type);
        known.nullable |= field.nullable;
        column.type.type = known.values.type;
    }
    part.rows = {rows_.value_or(0), rows_.value_or(0) + reader.rows().value_or(0)};
    rows_ = rows_ && reader.rows() ? std::optional(part.rows.hi) : std::nullopt;
    rereadable_ = rereadable_ && reader.rereadable();
    if (!first) {
        close(part);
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
        for (const Request& request : part.requests) {
            if (request.field >= part.reader->fields().size()) {
                throw Failure(Cause::data, "{} changed while it was waiting to be read", part.path);
            }
            if (request.role != Role::value) {
                part.reader->prepare(request);
            }
        }
    }
    part.reader->select({part.requests.begin() + wanted_.lo, part.requests.begin() + wanted_.hi},
                        batch_rows);
    if (wanted_rows_) {
        const Span own = wanted_rows_->overlap(part.rows);
        part.reader->narrow({own.lo - part.rows.lo, own.hi - part.rows.lo});
    }
}

Delivery Input::next(std::int64_t batch_rows) {
    Part& part = parts_.at(current_);
    if (!std::exchange(begun_, true)) {
        begin(part, batch_rows);
    }
    Delivery delivery = part.reader->next();
    std::vector<Array>& arrays = delivery.batch.columns;
    if (delivery.batch.rows > 0) {
        arrays.insert(arrays.begin(), wanted_.lo, Array{});
    }
    for (std::int64_t i = wanted_.lo; i < wanted_.hi && delivery.batch.rows > 0; ++i) {
        InputColumn& column = columns_[i];
        ValueType& values = column.field.values;
        if (column.role == Role::time) {
            const Span keys = with(Role::key);
            arrays[i] = timeline_->convert(delivery, arrays[i], part.time,
                                           std::span(arrays).subspan(keys.lo, keys.size()));
        } else if (column.role == Role::value) {
            values = values.joined(part.reader->fields()[part.requests[i].field].values);
            arrays[i] = converted(arrays[i], delivery.batch.rows, values.type);
        } else if (column.type.kind == Kind::number && parts_.size() > 1) {
            values = values.joined({arrays[i].type, !ops::is_unsigned(arrays[i].type)});
            arrays[i] = converted(arrays[i], delivery.batch.rows, values.type);
        }
    }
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

bool Input::is_live() const { return begun_ && !parts_.at(current_).reader->rereadable(); }

void Input::wait() const {
    if (is_live()) {
        parts_.at(current_).reader->source().wait();
    }
}

} // namespace windrow::io
