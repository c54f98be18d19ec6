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

Depot::Depot(std::int64_t memory)
    : room_(std::make_shared<Room>(memory)),
      most_gathered_(std::min<std::int64_t>(memory / 8, 32 << 20)) {}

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
    if (!file_) {
        file_.emplace();
    }
    parcel.offset = std::exchange(size_, size_ + parcel.label.size);
    parcel.unwritten = parcel.bytes;
    gathered_.push_back({std::exchange(parcel.bytes, nullptr), parcel.label.size});
    if (size_ - submitted_ >= most_gathered_) {
        write_gathered();
    }
    return parcel;
}

// Parcels leave memory only once their writing is known to have succeeded.
void Depot::write_gathered() {
    if (!writer_.empty()) {
        writer_.take();
    }
    being_written_ = std::exchange(gathered_, {});
    const std::int64_t start = std::exchange(submitted_, size_);
    writer_.submit(size_ - start, [this] {
        for (const engine::PackedBatch& packed : being_written_) {
            file_.value().append(packed);
        }
        return true;
    });
}

engine::PackedBatch Depot::read(const Parcel& parcel) const {
    const runtime::Bytes bytes = parcel.bytes ? parcel.bytes : parcel.unwritten.lock();
    return bytes ? engine::PackedBatch{bytes, parcel.label.size}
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
