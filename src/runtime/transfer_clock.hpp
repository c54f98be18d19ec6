// Times each copy of a vector to or from a GPU, which StarPU tells only to FxT.
#pragma once

#include "src/runtime/schedule.hpp"

namespace windrow::runtime {

// It replaces the copy methods of all vectors, so it is only for a runtime that we own. Make it and
// destroy it while no task is in flight. There can be one at a time.
class TransferClock {
public:
    TransferClock();
    ~TransferClock();
    TransferClock(const TransferClock&) = delete;
    TransferClock& operator=(const TransferClock&) = delete;
};

// Those that have been timed since the last call. Waits for them.
std::vector<Transfer> take_transfers();

} // namespace windrow::runtime
