// Brings the results of all lanes into one order, of which each rank writes a stretch.
#pragma once

#include "src/exec/stream.hpp"
#include "src/mpi/lanes.hpp"

namespace windrow::mpi {

class Collector {
public:
    virtual ~Collector() = default;

    // Some results of a lane, in order. `starts` say where each rank's rows begin in that lane.
    virtual void add(int lane, std::span<const std::int64_t> starts,
                     const engine::Results& results) = 0;
    // All ranks call it.
    virtual void finish() = 0;
};

// Each of these gives this rank's stretch to `write`.

// A rolling window's result goes back to the rank that has read its row, and is labelled with the
// number of that among the rank's own.
std::unique_ptr<Collector> returning_collector(Crew& crew, std::deque<Receipt> receipts,
                                               engine::Stream::Sink write);
// Those of a query with keys are sorted, by ranges that a sample chooses. Each has so many
// `arrays`.
std::unique_ptr<Collector> sorting_collector(Crew& crew, std::size_t arrays,
                                             engine::Stream::Sink write);

} // namespace windrow::mpi
