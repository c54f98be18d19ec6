#include "src/io/input.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace windrow::io {

Span Input::with(Role role) const {
    const auto found = std::ranges::find(columns(), role, &InputColumn::role) - columns().begin();
    return {found, found + std::ranges::count(columns(), role, &InputColumn::role)};
}

std::optional<Zone> Input::zone() const {
    if (const Span time = with(Role::time); !time.empty()) {
        return columns()[time.lo].type.time.zone;
    }
    const auto zoned = std::ranges::find_if(columns(), [](const InputColumn& column) {
        return column.role == Role::value && column.type.time.zone;
    });
    return told_zone_ || zoned == columns().end() ? told_zone_ : zoned->type.time.zone;
}

void Input::rewind(bool times_only, std::optional<Span> rows) {
    ahead_.reset();
    read_.clear();
    for (std::size_t file = 1; file < files_.size(); ++file) {
        files_[file].close();
    }
    wanted_ = {0, std::ssize(columns())};
    if (const Span time = with(Role::time); !time.empty()) {
        const TimeStyle& style = columns()[time.lo].type.time;
        timeline_.emplace(style,
                          rows && ambiguous_ == Ambiguous::infer ? Ambiguous::refuse : ambiguous_,
                          from_ == Cut{});
        wanted_ = times_only ? Span{time.lo - (style.zone ? with(Role::key).size() : 0), time.hi}
                             : wanted_;
    }
    wanted_rows_ = rows;
    for (current_ = from_.file; rows && rows_of(current_).hi <= rows->lo;) {
        ++current_;
    }
    begun_ = live_ = false;
}

Cut Input::cut_near(double share) {
    std::vector<double> ends{0};
    for (std::size_t file = 0; file < files_.size(); ++file) {
        ends.push_back(ends.back() + static_cast<double>(files_[file].bytes.value_or(0) + 1));
    }
    const double byte = share * ends.back();
    const std::int64_t file = std::ranges::upper_bound(ends, byte) - ends.begin() - 1;
    if (file == end().file) {
        return end();
    }
    const double within = (byte - ends[file]) / (ends[file + 1] - ends[file]);
    const std::optional<std::int64_t> position =
        within > 0 && !files_.is_small(file) ? files_.open(file).cut_near(within) : std::nullopt;
    return position ? Cut{file, *position} : Cut{file + std::llround(within), 0};
}

std::int64_t Input::count_lines(Cut from, Cut to) {
    return to.position > 0 ? files_.open(to.file).count_lines(
                                 {from.file == to.file ? from.position : 0, to.position})
                           : 0;
}

void Input::keep_to(Cut from, Cut to, std::int64_t lines) {
    from_ = from;
    to_ = to;
    lines_before_ = lines;
    rewind(false);
}

std::vector<Request> Input::begin(std::size_t file, std::int64_t batch_rows) {
    const std::size_t witness = files_[file].witness;
    Reader& reader = file > 0 && witness == 0 ? files_.open_as_first(file) : files_.open(file);
    std::vector<Request> requests;
    for (const InputColumn& column : std::span(columns()).subspan(wanted_.lo, wanted_.size())) {
        requests.push_back(column.files[witness].request);
    }
    if (survey_.clock) {
        requests.push_back(survey_.clock->files[witness].request);
    }
    if (!requests.empty() &&
        std::ranges::max(requests, {}, &Request::field).field >= reader.fields().size()) {
        throw Failure(Cause::data, "{} changed while it was waiting to be read", files_[file].path);
    }
    const bool first = std::cmp_equal(file, from_.file);
    reader.keep_to(
        {first ? from_.position : 0, std::cmp_equal(file, to_.file) ? to_.position : ops::endless},
        first ? lines_before_ : 0);
    const Span rows = rows_of(file);
    const Span own = wanted_rows_.value_or(rows).overlap(rows);
    reader.select(requests, batch_rows,
                  wanted_rows_ ? std::optional(Span{own.lo - rows.lo, own.hi - rows.lo})
                               : std::nullopt);
    return requests;
}

// A file may hold far more than its size suggests. Then it stays open for the rest.
std::deque<Delivery> Input::read_small(std::size_t file, std::int64_t batch_rows) {
    constexpr std::int64_t most_growth = 8;
    const std::vector<Request> requests = begin(file, batch_rows);
    const bool as_first = file > 0 && files_[file].witness == 0;
    std::deque<Delivery> read;
    for (std::int64_t room = most_growth * files_[file].bytes.value_or(0);
         read.empty() || room > 0 || as_first;) {
        room -= bytes_in(read.emplace_back(files_[file].reader->next()).batch);
        if (as_first) {
            InputFiles::require_likeness(read.back(), requests);
        }
        if (read.back().last) {
            files_[file].close();
            break;
        }
    }
    return read;
}

// Brings a file's columns to the types of the whole input.
void Input::conform(Delivery& delivery) {
    std::vector<Array>& arrays = delivery.batch.columns;
    const std::int64_t rows = delivery.batch.rows;
    arrays.insert(arrays.begin(), wanted_.lo, Array{});
    arrays.resize(std::max(std::ssize(arrays), wanted_.hi));
    for (std::int64_t i = wanted_.lo; i < wanted_.hi; ++i) {
        InputColumn& column = survey_.columns[i];
        Array& array = arrays[i];
        if (rows == 0) {
            array = Array::allocate(column.type.type, 0);
            array.strings = column.type.kind == Kind::text ? std::make_shared<Strings>() : nullptr;
        } else if (column.role == Role::time) {
            TimeStyle style = column.files[files_[current_].witness].request.notation.type.time;
            if (const std::optional<InputColumn>& clock = survey_.clock) {
                array = at_times_of_day(
                    delivery, array, style, arrays.back(),
                    clock->files[files_[current_].witness].request.notation.type.time);
            }
            const Span keys = with(Role::key);
            array = timeline_.value().convert(delivery, array, style,
                                              std::span(arrays).subspan(keys.lo, keys.size()));
        } else if (const TimeStyle& style = column.type.time; column.role == Role::value &&
                                                              column.type.kind == Kind::time &&
                                                              style.origin == Origin::wall) {
            const std::optional<Zone> own = zone();
            array = own ? as_instants(array, rows, {style.ticks_per_second, Origin::offset, own})
                        : array;
        } else if (column.type.kind == Kind::number) {
            if (column.may_widen && array.type == Type::i64 && files_.size() > 1) {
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
    if (from_ == to_) {
        return {{.last = true}};
    }
    InputFile& file = files_[current_];
    if (!std::exchange(begun_, true)) {
        if (!ahead_ && !wanted_rows_) {
            ahead_.emplace(
                files_, Span{std::int64_t(current_), end_of_files()},
                [this, batch_rows](std::size_t index) { return read_small(index, batch_rows); });
        }
        std::optional<std::deque<Delivery>> small = ahead_ ? ahead_->next() : std::nullopt;
        if (small) {
            read_ = std::move(*small);
        } else {
            begin(current_, batch_rows);
        }
        live_ = !small && !file.reader->rereadable();
    }
    if (read_.empty()) {
        read_.push_back(file.reader->next());
    }
    Delivery delivery = std::move(read_.front());
    read_.pop_front();
    conform(delivery);
    const std::size_t files = files_.size();
    if (delivery.share) {
        delivery.share = (double(current_) + *delivery.share) / double(files);
    }
    if (delivery.last && (wanted_rows_ ? rows_of(current_).hi < wanted_rows_->hi
                                       : std::cmp_less(current_ + 1, end_of_files()))) {
        file.close();
        ++current_;
        begun_ = live_ = delivery.last = false;
    }
    if (delivery.last && timeline_) {
        timeline_->finish(to_ == end());
    }
    return delivery;
}

} // namespace windrow::io
