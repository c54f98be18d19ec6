// The rows of a lane, from its parcels back to batches.
#pragma once

#include "src/mpi/depot.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::mpi {

// Opens parcels ahead of its caller, in tasks, and joins small ones.
class LaneRows {
public:
    // For any thread.
    using Open = std::function<Batch(const Parcel&)>;

    LaneRows(Parcels parcels, Open open) : parcels_(std::move(parcels)), open_(std::move(open)) {}

    bool ended() const { return parcels_.empty() && jobs_.empty(); }
    Batch next();

private:
    Parcels parcels_;
    Open open_;
    runtime::OrderedJobs<Batch> jobs_{runtime::JobKind::read};
};

std::int64_t rows_of(const Parcels& parcels);
Times times_of(const Parcels& parcels);

// Turns the offsets in a parcel's last column into numbers. `starts` are as in a Hand.
Batch with_numbers(Batch batch, const Label& label, std::span<const std::int64_t> starts);

} // namespace windrow::mpi
