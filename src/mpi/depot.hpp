// Parcels of rows or results, and where they wait: in memory up to a budget, and then on disk.
#pragma once

#include <atomic>
#include <deque>

#include "src/exec/spill/batch_file.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::mpi {

// What some consecutive times are like.
struct Times {
    std::int64_t least = INT64_MAX;
    std::int64_t most = INT64_MIN;
    std::int64_t disorder = 0; // a lateness that lets them all in

    void append(const Times& later);
};

struct Label {
    int lane = 0;
    int from = 0; // the rank that sent it
    std::int64_t rows = 0;
    std::int64_t first = 0; // from which its rows' numbers or positions count
    std::int64_t size = 0;  // bytes
    Times times = {};
};

struct Parcel {
    Label label;
    runtime::Bytes bytes;                     // null while it is on disk
    std::int64_t offset = 0;                  // there
    runtime::Bytes::weak_type unwritten = {}; // until it has arrived there
};
using Parcels = std::deque<Parcel>;

Parcel parcel_of(int lane, std::int64_t first, const Batch& batch, Places picked = {});

class Depot {
public:
    explicit Depot(std::int64_t memory);

    // Only one thread calls this, and any the others.
    Parcel keep(Parcel parcel);
    Batch open(const Parcel& parcel) const { return engine::unpack(read(parcel)); }
    // For the last time.
    engine::PackedBatch take(const Parcel& parcel) const;

private:
    using Room = std::atomic<std::int64_t>; // which a parcel gives back when its memory goes

    engine::PackedBatch read(const Parcel& parcel) const;
    void write_gathered();

    std::shared_ptr<Room> room_;
    std::int64_t most_gathered_; // bytes, which a task writes while the next are gathered
    std::optional<engine::BatchFile> file_;
    std::int64_t submitted_ = 0; // its size after that task
    std::int64_t size_ = 0;      // and after the next
    std::vector<engine::PackedBatch> gathered_;
    std::vector<engine::PackedBatch> being_written_;
    runtime::OrderedJobs<bool> writer_{runtime::JobKind::format};
};

} // namespace windrow::mpi
