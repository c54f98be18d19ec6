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

void HeldRows::regroup(const std::vector<Kept>& kept, const Intake& intake,
                       std::int64_t series_count) {
    series_.resize(series_count);
    std::vector<std::int64_t> fresh(series_count);
    for (const std::uint32_t s : intake.series) {
        if (s != no_series) {
            ++fresh[s];
        }
    }
    const std::vector<Move> moves = lay_out(kept, fresh);

    // Late rows all go to a spare place at the end.
    const std::int64_t count = std::ssize(intake.series);
    const Array new_places = Array::allocate(Type::i64, count);
    const std::vector<std::int64_t> first_fresh =
        intake.disordered ? fresh : std::vector<std::int64_t>();
    std::transform(intake.series.begin(), intake.series.end(), new_places.as<std::int64_t>(),
                   [&](std::uint32_t s) { return s != no_series ? fresh[s]++ : rows_; });
    const Places places(new_places.as<std::int64_t>(), count);

    arrays_.resize(intake.columns.size() + (numbered_ ? 1 : 0));
    fork_(arrays_.size(), rows_, [&](std::size_t c) {
        const bool numbers = c == intake.columns.size();
        const Array old = arrays_[c];
        const Array added = numbers ? Array{Type::i64, {}, {}} : intake.columns[c].array();
        const Array& array = arrays_[c] =
            Array::allocate(added.type, rows_ + 1, added.valid || (old.valid && !moves.empty()));
        for (const Move& move : moves) {
            copy_rows(old, move.from, move.count, array, move.to);
        }
        if (!numbers) {
            scatter(added, places, array);
        }
        for (std::int64_t i = 0; numbers && i < count; ++i) {
            array.as<std::int64_t>()[places[i]] = intake.first_number + i;
        }
    });

    constexpr std::size_t shares = 64;
    fork_(intake.disordered ? shares : 0, count, [&](std::size_t share) {
        for (std::size_t s = series_.size() * share / shares;
             s < series_.size() * (share + 1) / shares; ++s) {
            sort({series_[s].first, fresh[s]}, first_fresh[s]);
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
