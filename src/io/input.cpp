#include "src/io/input.hpp"

#include <algorithm>
#include <utility>

namespace windrow::io {

Span Input::with(Role role) const {
    const auto found = std::ranges::find(columns(), role, &InputColumn::role) - columns().begin();
    return {found, found + std::ranges::count(columns(), role, &InputColumn::role)};
}

void Input::rewind(bool times_only, std::optional<Span> rows) {
    wanted_ = {0, std::ssize(columns())};
    if (const Span time = with(Role::time); !time.empty()) {
        const TimeStyle& style = columns()[time.lo].type.time;
        timeline_.emplace(style, ambiguous_);
        wanted_ = times_only ? Span{time.lo - (style.zone ? with(Role::key).size() : 0), time.hi}
                             : wanted_;
    }
    wanted_rows_ = rows;
    for (current_ = 0; rows && rows_of(current_).hi <= rows->lo;) {
        ++current_;
    }
    begun_ = false;
}

void Input::begin(InputFile& file, std::int64_t batch_rows) {
    file.reader = file.reader ? std::move(file.reader) : open_reader(file.path, options_);
    const auto all = file.requests.begin();
    std::vector<Request> requests(all + wanted_.lo, all + wanted_.hi);
    requests.insert(requests.end(), all + std::ssize(columns()), file.requests.end());
    if (std::ranges::max(requests, {}, &Request::field).field >= file.reader->fields().size()) {
        throw Failure(Cause::data, "{} changed while it was waiting to be read", file.path);
    }
    file.reader->select(requests, batch_rows);
    if (const Span rows = rows_of(current_); wanted_rows_) {
        const Span own = wanted_rows_->overlap(rows);
        file.reader->narrow({own.lo - rows.lo, own.hi - rows.lo});
    }
}

// Brings a file's columns to the types of the whole input.
void Input::conform(Delivery& delivery, const InputFile& file) {
    std::vector<Array>& arrays = delivery.batch.columns;
    const std::int64_t rows = delivery.batch.rows;
    arrays.insert(arrays.begin(), wanted_.lo, Array{});
    for (std::int64_t i = wanted_.lo; i < wanted_.hi && rows > 0; ++i) {
        InputColumn& column = survey_.columns[i];
        Array& array = arrays[i];
        if (column.role == Role::time) {
            TimeStyle style = file.requests[i].notation.type.time;
            if (const Request& last = file.requests.back(); last.role == Role::clock) {
                array =
                    at_times_of_day(delivery, array, style, arrays.back(), last.notation.type.time);
            }
            const Span keys = with(Role::key);
            array = timeline_.value().convert(delivery, array, style,
                                              std::span(arrays).subspan(keys.lo, keys.size()));
        } else if (column.type.kind == Kind::number) {
            if (column.may_widen && array.type == Type::i64 && survey_.files.size() > 1) {
                column.negative |= std::ranges::min(std::span(array.as<std::int64_t>(), rows)) < 0;
            }
            column.type.type =
                ValueType{column.type.type, column.negative}.joined({array.type}).type;
            array = converted(array, rows, column.type.type);
        }
    }
    arrays.resize(wanted_.hi);
}

Delivery Input::next(std::int64_t batch_rows) {
    InputFile& file = survey_.files.at(current_);
    if (!std::exchange(begun_, true)) {
        begin(file, batch_rows);
    }
    Delivery delivery = file.reader->next();
    conform(delivery, file);
    const std::size_t files = survey_.files.size();
    if (delivery.share) {
        delivery.share = (double(current_) + *delivery.share) / double(files);
    }
    if (delivery.last &&
        (wanted_rows_ ? rows_of(current_).hi < wanted_rows_->hi : current_ + 1 < files)) {
        file.close();
        ++current_;
        begun_ = delivery.last = false;
    }
    if (delivery.last && timeline_) {
        timeline_->finish();
    }
    return delivery;
}

} // namespace windrow::io
