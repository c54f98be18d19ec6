#include "src/mpi/lane_rows.hpp"

#include "src/exec/batch_builder.hpp"

namespace windrow::mpi {

Batch LaneRows::next() {
    constexpr std::int64_t least_bytes = 128 << 10;
    while (!parcels_.empty() && !jobs_.full()) {
        Parcels some;
        std::int64_t bytes = 0;
        for (; bytes < least_bytes && !parcels_.empty(); parcels_.pop_front()) {
            bytes += some.emplace_back(std::move(parcels_.front())).label.size;
        }
        jobs_.submit(bytes, [this, some = std::move(some)] {
            return engine::concatenated(rows_of(some), some, open_);
        });
    }
    return jobs_.take();
}

std::int64_t rows_of(const Parcels& parcels) {
    std::int64_t rows = 0;
    std::ranges::for_each(parcels, [&](const Parcel& parcel) { rows += parcel.label.rows; });
    return rows;
}

Times times_of(const Parcels& parcels) {
    Times times;
    std::ranges::for_each(parcels, [&](const Parcel& parcel) { times.append(parcel.label.times); });
    return times;
}

Batch with_numbers(Batch batch, const Label& label, std::span<const std::int64_t> starts) {
    const Array offsets =
        std::exchange(batch.columns.back(), Array::allocate(Type::i64, batch.rows));
    std::ranges::transform(
        Codes(offsets.as<std::uint32_t>(), batch.rows), batch.columns.back().as<std::int64_t>(),
        [first = starts[label.from] + label.first](std::uint32_t own) { return first + own; });
    return batch;
}

} // namespace windrow::mpi
