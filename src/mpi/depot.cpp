#include "src/mpi/depot.hpp"

#include <bit>

#include "src/plan/calendar.hpp"

namespace windrow::mpi {

void Times::append(const Times& later) {
    disorder = std::max(
        {disorder, later.disorder, engine::saturated(engine::WideTicks{most} - later.least)});
    least = std::min(least, later.least);
    most = std::max(most, later.most);
}

Parcel parcel_of(int lane, std::int64_t first, const Batch& batch, Places picked) {
    engine::PackedBatch packed = engine::pack(batch, picked);
    const std::int64_t rows = picked.empty() ? batch.rows : std::ssize(picked);
    return {{lane, 0, rows, first, packed.size}, std::move(packed.bytes)};
}

Parcel Depot::keep(Parcel parcel) {
    const auto taken = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(parcel.label.size));
    if (taken <= *room_) {
        *room_ -= taken;
        const auto give_back = [memory = parcel.bytes, room = room_, taken](std::byte* /*own*/) {
            *room += taken;
        };
        parcel.bytes = {parcel.bytes.get(), give_back};
        return parcel;
    }
    engine::BatchFile& file = file_ ? *file_ : file_.emplace();
    parcel.offset = file.size();
    file.append(engine::PackedBatch{std::exchange(parcel.bytes, nullptr), parcel.label.size});
    return parcel;
}

engine::PackedBatch Depot::read(const Parcel& parcel) const {
    return parcel.bytes ? engine::PackedBatch{parcel.bytes, parcel.label.size}
                        : file_.value().read_packed(parcel.offset);
}

engine::PackedBatch Depot::take(const Parcel& parcel) const {
    engine::PackedBatch packed = read(parcel);
    if (!parcel.bytes) {
        file_.value().forget({parcel.offset, parcel.offset + packed.size});
    }
    return packed;
}

} // namespace windrow::mpi
