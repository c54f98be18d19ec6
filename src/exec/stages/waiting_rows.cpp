#include "src/exec/stages/waiting_rows.hpp"

namespace windrow::engine {

void WaitingRows::number(std::span<const Partition> partitions, std::size_t shard,
                         std::span<const std::uint32_t> active, std::size_t series) {
    cursors_.resize(series);
    const auto deal_places = [&] {
        for (Run& run : runs_) {
            run.place = std::exchange(cursors_[run.series], cursors_[run.series] + run.rows.size());
        }
        for (const Partition& partition : partitions) {
            const Groups& of = partition.groups;
            for (std::int64_t g = of.of_shard(shard).lo; g < of.of_shard(shard).hi; ++g) {
                std::int64_t& cursor = cursors_[of.series[g]];
                of.places[g] = std::exchange(cursor, cursor + of.sizes[g]);
            }
        }
    };
    deal_places(); // from 0, which only counts them
    active_rows_ = 0;
    for (const std::uint32_t index : active) {
        active_rows_ += std::exchange(cursors_[index], active_rows_);
    }
    deal_places();
}

void WaitingRows::load(const OrderedRows& to, std::span<const std::uint32_t> active,
                       std::int64_t first_series, std::int64_t first_row) {
    std::int64_t place = 0;
    for (const std::uint32_t index : active) {
        const std::int64_t count = std::exchange(cursors_[index], 0) - place;
        to.series[first_series++] = {
            {.rows = {0, count}, .first = first_row + place, .next = count}};
        place += count;
    }
    for (const auto& [series, rows, first] : runs_) {
        std::copy_n(&times_[rows.lo], rows.size(),
                    to.columns[0].as<std::int64_t>() + first_row + first);
        std::copy_n(&numbers_[rows.lo], rows.size(),
                    to.numbers.as<std::int64_t>() + first_row + first);
    }
    runs_ = {};
    times_ = numbers_ = {};
}

void WaitingRows::store(const OrderedRows& from, std::span<const std::uint32_t> active,
                        std::int64_t first_series) {
    for (const std::uint32_t index : active) {
        const Series& own = from.series[first_series++];
        if (const Span places{own.place_of(own.next), own.place_of(own.rows.hi)}; !places.empty()) {
            const auto* const numbers = from.numbers.as<std::int64_t>();
            runs_.push_back({index, {size(), size() + places.size()}});
            times_.insert(times_.end(), from.times() + places.lo, from.times() + places.hi);
            numbers_.insert(numbers_.end(), numbers + places.lo, numbers + places.hi);
        }
    }
}

std::pair<Batch, std::vector<std::uint32_t>> WaitingRows::evict() {
    std::vector<std::uint32_t> series;
    for (const Run& run : std::exchange(runs_, {})) {
        series.resize(run.rows.hi, run.series);
    }
    Batch all{size(), {}};
    for (auto* const column : {&times_, &numbers_}) {
        all.columns.push_back({Type::i64, bytes_of(std::exchange(*column, {})), nullptr});
    }
    return {std::move(all), std::move(series)};
}

} // namespace windrow::engine
