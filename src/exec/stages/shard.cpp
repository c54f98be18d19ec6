#include "src/exec/stages/shard.hpp"

#include <numeric>

namespace windrow::engine {
namespace {

// Among many series each one misses the cache, unless it is announced this many groups early.
constexpr std::int64_t groups_ahead = 16;

bool is_due(const Outlook& outlook, const Horizon& horizon) {
    return horizon.ended || (outlook.due != max_time && outlook.due <= horizon.watermark);
}

// They are all below `end`.
void sort_distinct(std::vector<std::uint32_t>& numbers, std::size_t end) {
    constexpr std::size_t word_bits = 64;
    if (end / word_bits > 4 * numbers.size()) {
        std::ranges::sort(numbers);
        return;
    }
    std::vector<std::uint64_t> bits(end / word_bits + 1);
    for (const std::uint32_t number : numbers) {
        bits[number / word_bits] |= std::uint64_t{1} << number % word_bits;
    }
    auto next = numbers.begin();
    for (std::size_t w = 0; w < bits.size(); ++w) {
        for (std::uint64_t word = bits[w]; word != 0; word &= word - 1) {
            *next++ = w * word_bits + std::countr_zero(word);
        }
    }
}

} // namespace

Shard::Shard(std::uint32_t number, std::size_t keys, const Portion& portion)
    : number_(number), keys_(keys, false) {
    if (keys == 0) {
        const std::int64_t first = portion.first_row;
        series_.push_back({{first, first}, {}, 0, 0, portion.outputs.lo, portion.start_time});
        cursors_.push_back(0);
    }
}

void Shard::add_series(std::int64_t first_number, const std::optional<DormantKey>& known) {
    series_.push_back(known ? Series{.rows = {known->length, known->length},
                                     .next = known->next,
                                     .first_number = known->first_number}
                            : Series{.first_number = first_number});
}

void Shard::activate(std::uint32_t index) {
    if (cursors_[index] == 0) {
        cursors_[index] = 1;
        active_.push_back(index);
    }
}

template <class Visit> void Shard::for_each_active(const Visit& visit) {
    for (std::size_t i = 0; i < active_.size(); ++i) {
        const std::uint32_t later = active_[std::min(i + groups_ahead, active_.size() - 1)];
        series_.prefetch(later);
        __builtin_prefetch(&cursors_[later]);
        visit(active_[i]);
    }
}

// Taking all of them also empties the store.
void Shard::choose_active(const Horizon& horizon) {
    if (active_.empty() && !is_due(outlook_, horizon)) {
        return;
    }
    outlook_ = {};
    if ((horizon.ended && horizon.takes_all) || 2 * active_.size() > series_.size()) {
        active_.resize(series_.size());
        std::iota(active_.begin(), active_.end(), 0);
        watched_.clear();
        return;
    }
    std::erase_if(watched_, [&](const auto& watched) {
        const auto& [index, outlook] = watched;
        if (is_due(outlook, horizon)) {
            activate(index);
        } else if (cursors_[index] == 0) {
            outlook_ = {std::min(outlook_.due, outlook.due),
                        std::min(outlook_.pending, outlook.pending)};
        }
        return cursors_[index] != 0;
    });
    sort_distinct(active_, series_.size());
}

// Series are in the order of their first rows.
void Shard::choose_slice(std::int64_t end) {
    while (sliced_ < series_.size() && series_[sliced_].first_number < end) {
        active_.push_back(sliced_++);
    }
}

std::int64_t Shard::slice_end(std::size_t count) const {
    return sliced_ + count < series_.size() ? series_[sliced_ + count].first_number : max_time;
}

// Finds and activates the series of its groups. It counts the rows of the table's `own`.
void Shard::identify(std::span<const Partition> partitions, bool own, const DormantKeys* dormant) {
    std::vector<Array> keys;
    for (const Partition& partition : partitions) {
        const Groups& of = partition.groups;
        const Span groups = of.of_shard(number_);
        if (groups.empty()) {
            continue;
        }
        keys.clear();
        for (const Array& key : of.keys) {
            keys.push_back(key.from(groups.lo));
        }
        keys_.identify(keys.data(), std::span(&of.series[groups.lo], groups.size()));
        cursors_.resize(keys_.count());
        const std::vector<Fingerprint> fingerprints =
            dormant != nullptr ? fingerprints_of(keys, groups.size()) : std::vector<Fingerprint>();
        for (std::int64_t g = groups.lo; g < groups.hi; ++g) {
            __builtin_prefetch(&cursors_[of.series[std::min(g + groups_ahead, groups.hi - 1)]]);
            if (of.series[g] == series_.size()) {
                add_series(partition.number(of.first_rows[g]),
                           dormant != nullptr ? dormant->find(fingerprints[g - groups.lo])
                                              : std::nullopt);
            }
            activate(of.series[g]);
            const std::int64_t rows = own ? of.sizes[g] : 0;
            new_rows_ += rows;
            cursors_[of.series[g]] += rows;
        }
    }
}

void Shard::number(std::span<const Partition> partitions, const std::vector<Partition>* at,
                   const Horizon& horizon, const DormantKeys* dormant) {
    active_.clear();
    new_rows_ = 0;
    const std::size_t known = series_.size();
    identify(partitions, true, dormant);
    if (at != nullptr) {
        identify(*at, false, dormant);
        std::ranges::for_each(waiting_.runs(), [&](const auto& run) { activate(run.series); });
    }
    horizon.slice_end ? choose_slice(*horizon.slice_end) : choose_active(horizon);
    if (at != nullptr) {
        waiting_.number(*at, number_, active_, series_.size());
    }

    active_rows_ = carried_ = 0;
    for_each_active([&](std::uint32_t index) {
        if (index < known) {
            const std::int64_t held = series_[index].held();
            active_rows_ += held;
            carried_ += held + 1;
        }
        active_rows_ +=
            std::max<std::int64_t>(std::exchange(cursors_[index], active_rows_ + 1) - 1, 0);
    });
    for (const Partition& partition : partitions) {
        const Groups& of = partition.groups;
        const Span own = of.of_shard(number_);
        for (std::int64_t g = own.lo; g < own.hi; ++g) {
            __builtin_prefetch(&cursors_[of.series[std::min(g + groups_ahead, own.hi - 1)]]);
            of.places[g] = cursors_[of.series[g]] - 1;
            cursors_[of.series[g]] += of.sizes[g];
        }
    }
}

bool Shard::has_validity(std::size_t array) const {
    return array < store_.size() && store_[array].array().valid;
}

void Shard::load(const OrderedRows& to, std::int64_t first_series, std::int64_t first_row) {
    Moves moves;
    std::int64_t place = 0;
    passes_ = to.passes;
    // Every step has finished with the rows that a new series had before it was dormant.
    for (std::size_t index = passes_ > 0 ? progress_.size() / passes_ : series_.size();
         index < series_.size(); ++index) {
        const std::int64_t length = series_[index].rows.hi;
        progress_.insert(progress_.end(), passes_, {length, length});
    }
    for_each_active([&](std::uint32_t index) {
        std::copy_n(progress_.data() + index * to.passes, to.passes,
                    to.progress.begin() + first_series * to.passes);
        ActiveSeries& active = to.series[first_series++];
        series_.get(index, active);
        const std::int64_t held = active.held();
        const std::int64_t end = std::exchange(cursors_[index], 0) - 1;
        const std::int64_t stored = std::exchange(active.first, first_row + place);
        active.id = {number_, index};
        active.rows.hi += end - place - held;
        if (held > 0) {
            moves.add({stored, active.first, held});
        }
        held_rows_ -= held;
        place = end;
    });
    const std::vector<Array> arrays = to.all_arrays();
    for (std::size_t c = 0; c < store_.size(); ++c) {
        moves.apply(store_[c].array(), arrays[c]);
    }
    if (active_.size() == series_.size()) {
        store_.clear();
    }
}

void Shard::discount_held(std::span<const Partition> partitions) {
    std::int64_t held = 0;
    for_each_active([&](std::uint32_t index) { cursors_[index] = held += series_[index].held(); });
    for (const Partition& partition : partitions) {
        const Groups& of = partition.groups;
        const Span own = of.of_shard(number_);
        for (std::int64_t g = own.lo; g < own.hi; ++g) {
            of.places[g] -= cursors_[of.series[g]];
        }
    }
    std::ranges::for_each(active_, [&](std::uint32_t index) { cursors_[index] = 0; });
}

void Shard::store(const OrderedRows& from, std::int64_t first_series) {
    if (from.at) {
        waiting_.store(*from.at, active_, first_series);
    }
    const std::vector<Array> arrays = from.all_arrays();
    store_.resize(arrays.size());
    const std::int64_t stored =
        store_.empty() ? 0 : std::ranges::max(store_, {}, &ArrayBuilder::rows).rows();
    std::int64_t place = stored;
    Moves moves;
    for_each_active([&](std::uint32_t index) {
        while (from.has_ended(first_series)) {
            ++first_series;
        }
        std::copy_n(from.progress.begin() + first_series * from.passes, from.passes,
                    progress_.data() + index * from.passes);
        const ActiveSeries& active = from.series[first_series++];
        const auto& [first_kept, hole, carry, outlook] = active.kept;
        Series own = static_cast<const Series&>(active);
        own.rows.lo = first_kept;
        own.hole = hole;
        own.carry = carry;
        own.first = place;
        series_.set(index, own);
        for (const Span rows :
             {Span{first_kept, hole.lo}, Span{std::max(first_kept, hole.hi), own.rows.hi}}) {
            if (!rows.empty()) {
                moves.add({active.place_of(rows.lo), place, rows.size()});
                place += rows.size();
            }
        }
        if (outlook.due != max_time || outlook.pending != last_key) {
            watched_.emplace_back(index, outlook);
            outlook_ = {std::min(outlook_.due, outlook.due),
                        std::min(outlook_.pending, outlook.pending)};
        }
    });
    held_rows_ += place - stored;
    for (std::size_t c = 0; c < store_.size(); ++c) {
        if (arrays[c].values) {
            store_[c].extend(arrays[c], place - store_[c].rows());
            moves.apply(arrays[c], store_[c].array());
        }
    }
    if (place > 2 * held_rows_ + series_count()) {
        compact();
    }
}

// Clears the store of rows that are no longer held.
void Shard::compact() {
    Moves moves;
    std::int64_t place = 0;
    for (std::size_t index = 0; index < series_.size(); ++index) {
        Series own = series_[index];
        moves.add({std::exchange(own.first, place), place, own.held()});
        series_.set(index, own);
        place += own.held();
    }
    for (ArrayBuilder& array : store_) {
        const Array old = array.array();
        array.clear();
        array.extend(old, old.values ? place : 0);
        moves.apply(old, array.array());
    }
}

void Shard::shed(std::span<std::uint32_t* const> named, std::vector<DormantKey>* dormant) {
    std::vector<bool> needed(series_.size());
    std::ranges::for_each(named, [&](const std::uint32_t* index) { needed[*index] = true; });
    std::ranges::for_each(watched_, [&](const auto& watched) { needed[watched.first] = true; });
    std::vector<std::uint32_t> kept;
    std::vector<std::uint32_t> idle;
    std::vector<std::uint32_t> numbers(series_.size());
    PackedSeries series;
    std::vector<Progress> progress;
    for (std::uint32_t index = 0; index < series_.size(); ++index) {
        const Series own = series_[index];
        const std::span steps = std::span(progress_).subspan(index * passes_, passes_);
        const auto has_hole = [](const Progress& step) { return step.hole_end > 0; };
        if (needed[index] || !own.rows.empty() || std::ranges::any_of(steps, has_hole) ||
            (dormant == nullptr && own.rows.hi > 0)) {
            numbers[index] = kept.size();
            kept.push_back(index);
            series.push_back(own);
            progress.insert(progress.end(), steps.begin(), steps.end());
        } else if (dormant != nullptr) {
            idle.push_back(index);
        }
    }
    const std::vector<Fingerprint> fingerprints =
        fingerprints_of(keys_.values_of(idle), std::ssize(idle));
    for (std::size_t i = 0; i < idle.size(); ++i) {
        const Series own = series_[idle[i]];
        dormant->push_back({fingerprints[i], own.rows.hi, own.next, own.first_number});
    }
    std::ranges::for_each(named, [&](std::uint32_t* index) { *index = numbers[*index]; });
    std::ranges::for_each(watched_, [&](auto& watched) { watched.first = numbers[watched.first]; });
    std::ranges::for_each(waiting_.runs(), [&](auto& run) { run.series = numbers[run.series]; });
    keys_.keep_only(kept);
    series_ = std::move(series);
    progress_ = std::move(progress);
    cursors_ = std::vector<std::int64_t>(kept.size());
}

void Shard::skip(Span rows) {
    Series only = series_[0];
    only.hole = rows;
    only.carry = 0;
    only.rows.hi = rows.hi;
    series_.set(0, only);
}

void Shard::evict(std::size_t time, std::int64_t watermark, std::size_t most,
                  const TakeRows& take) {
    if (held_rows_ == 0) {
        return;
    }
    Batch stored;
    std::ranges::transform(store_, std::back_inserter(stored.columns), &ArrayBuilder::array);
    std::vector<std::int64_t> places;
    std::vector<SeriesId> ids;
    const auto give = [&] {
        take(gathered(stored, std::exchange(places, {})), std::exchange(ids, {}));
    };
    for (std::uint32_t index = 0; index < series_.size(); ++index) {
        Series own = series_[index];
        const Places times(stored.columns[time].as<std::int64_t>() + own.first, own.held());
        const std::int64_t settled = std::ranges::upper_bound(times, watermark) - times.begin();
        for (std::int64_t row = settled; row < own.held(); ++row) {
            if (places.size() == most) {
                give();
            }
            places.push_back(own.first + row);
            ids.push_back({number_, index});
        }
        held_rows_ -= own.held() - settled;
        own.rows.hi -= own.held() - settled;
        series_.set(index, own);
    }
    if (!places.empty()) {
        give();
    }
    compact();
}

std::size_t Shard::bytes() const {
    return keys_.bytes() + waiting_.bytes() + series_.bytes() +
           cursors_.size() * sizeof(cursors_[0]) + watched_.size() * sizeof(watched_[0]) +
           progress_.size() * sizeof(Progress);
}

std::vector<Array> keys_of(std::span<const Shard> shards, std::span<const SeriesId> series) {
    std::vector<Keys::Entry> entries;
    entries.reserve(series.size());
    for (const auto [shard, index] : series) {
        entries.push_back({&shards[shard].keys(), index});
    }
    return shards[series.empty() ? 0 : series[0].shard].keys().values_of(entries);
}

} // namespace windrow::engine
