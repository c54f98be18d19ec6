#include "src/engine/table/held_rows.hpp"

#include <algorithm>
#include <numeric>

namespace windrow::engine {

// Turns `fresh` from the number of each series' new rows into the place of the first.
std::vector<HeldRows::Move> HeldRows::lay_out(const std::vector<Kept>& kept,
                                              std::vector<std::int64_t>& fresh) {
    std::vector<Move> moves;
    rows_ = 0;
    const auto keep = [&](const Series& old, Span rows) {
        if (rows.empty()) {
            return;
        }
        const std::int64_t from = old.place_of(rows.lo);
        Move* const last = moves.empty() ? nullptr : &moves.back();
        if (last != nullptr && last->from + last->count == from &&
            last->to + last->count == rows_) {
            last->count += rows.size();
        } else {
            moves.push_back({from, rows_, rows.size()});
        }
        rows_ += rows.size();
    };
    for (std::size_t s = 0; s < series_.size(); ++s) {
        Series& series = series_[s];
        const Kept next = s < kept.size() ? kept[s] : Kept{};
        const std::int64_t first = rows_;
        keep(series, {next.from, next.hole.lo});
        keep(series, {std::max(next.from, next.hole.hi), series.rows.hi});
        series.rows = {next.from, series.rows.hi + fresh[s]};
        series.hole = next.hole;
        series.carry = next.carry;
        series.first = first;
        rows_ += std::exchange(fresh[s], rows_);
    }
    return moves;
}

// Moves `fresh` to the end of each series. Late rows go to spare places after all others.
Tape<std::int64_t> HeldRows::places_of(const Intake& intake,
                                       std::vector<std::int64_t>& fresh) const {
    Tape<std::int64_t> places;
    places.resize(std::ssize(intake.series));
    std::int64_t spare = rows_;
    std::transform(intake.series.begin(), intake.series.end(), places.begin(),
                   [&](std::uint32_t s) { return s != no_series ? fresh[s]++ : spare++; });
    return places;
}

void HeldRows::regroup(const std::vector<Kept>& kept, const Intake& intake,
                       std::int64_t series_count) {
    series_.resize(series_count);
    const std::int64_t count = std::ssize(intake.series);
    const bool together = series_count == 1 && intake.late == 0; // the new rows stay as they are
    std::vector<std::int64_t> fresh(series_count, together ? count : 0);
    for (std::int64_t i = 0; !together && i < count; ++i) {
        if (intake.series[i] != no_series) {
            ++fresh[intake.series[i]];
        }
    }
    const std::vector<Move> moves = lay_out(kept, fresh);
    const std::vector<std::int64_t> first_fresh =
        intake.disordered ? fresh : std::vector<std::int64_t>();
    const Tape<std::int64_t> places = together ? Tape<std::int64_t>() : places_of(intake, fresh);

    arrays_.resize(intake.columns.size() + (numbered_ ? 1 : 0));
    const auto added = [&](std::size_t c) {
        return c < intake.columns.size() ? intake.columns[c].array() : Array{Type::i64, {}, {}};
    };
    fork_(arrays_.size(), rows_ - count, [&](std::size_t c) {
        const Array old = arrays_[c];
        arrays_[c] = Array::allocate(added(c).type, rows_ + intake.late,
                                     added(c).valid || (old.valid && !moves.empty()));
        for (const Move& move : moves) {
            copy_rows(old, move.from, move.count, arrays_[c], move.to);
        }
    });
    for_each_piece(fork_, arrays_.size(), count, [&](std::size_t c, Span piece) {
        const std::int64_t first = rows_ - count;
        if (c == intake.columns.size()) {
            for (std::int64_t i = piece.lo; i < piece.hi; ++i) {
                arrays_[c].as<std::int64_t>()[together ? first + i : places[i]] =
                    intake.first_number + i;
            }
        } else if (together) {
            copy_rows(added(c), piece.lo, piece.size(), arrays_[c], first + piece.lo);
        } else {
            scatter(added(c).from(piece.lo), Places(&places[piece.lo], piece.size()), arrays_[c]);
        }
    });

    constexpr std::size_t shares = 64;
    fork_(intake.disordered ? shares : 0, count, [&](std::size_t share) {
        for (std::size_t s = series_.size() * share / shares;
             s < series_.size() * (share + 1) / shares; ++s) {
            sort({series_[s].first, together ? rows_ : fresh[s]}, first_fresh[s]);
        }
    });
}

// Sorts one series by time. The rows before `first_fresh` are in order, and came earlier.
void HeldRows::sort(Span places, std::int64_t first_fresh) const {
    const std::int64_t* const time = times().as<std::int64_t>();
    if (std::is_sorted(time + std::max(places.lo, first_fresh - 1), time + places.hi)) {
        return;
    }
    const std::int64_t earliest = *std::min_element(time + first_fresh, time + places.hi);
    places.lo = std::upper_bound(time + places.lo, time + first_fresh, earliest) - time;
    std::vector<std::int64_t> order(places.size());
    {
        std::vector<std::pair<std::int64_t, std::int64_t>> rows(places.size());
        for (std::int64_t place = places.lo; place < places.hi; ++place) {
            rows[place - places.lo] = {time[place], place};
        }
        const auto middle = rows.begin() + (first_fresh - places.lo);
        std::sort(middle, rows.end());
        std::inplace_merge(rows.begin(), middle, rows.end());
        std::transform(rows.begin(), rows.end(), order.begin(),
                       [](auto row) { return row.second; });
    }
    for (const Array& array : arrays_) {
        copy_rows(gathered(array, order), 0, places.size(), array, places.lo);
    }
}

} // namespace windrow::engine
