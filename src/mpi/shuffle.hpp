// Takes parcels from every rank to every other, as StarPU-MPI handles, in rounds of bounded size.
// One round travels while the next is being filled.
#pragma once

#include "src/mpi/depot.hpp"
#include "src/mpi/world.hpp"
#include "src/runtime/handle.hpp"

namespace windrow::mpi {

// What the steps of one rank's run share.
struct Crew {
    const World& world;
    std::int64_t memory; // the same on all ranks
    Depot depot{memory / 4};
};

class Shuffle {
public:
    // Gets each sender's parcels in their order, in memory.
    using Receive = std::function<void(Parcel)>;
    enum class State { busy, done, failed };

    Shuffle(const Crew& crew, Receive receive);

    // It must be in memory.
    void post(int to, Parcel parcel);
    bool is_full(int to) const { return posted_bytes_[to] >= quota_; }
    bool is_full() const { return std::ranges::max(posted_bytes_) >= quota_; }

    // All ranks call this, until none is busy. It then has delivered everything.
    std::vector<State> step(State own);

private:
    void land();

    const World& world_;
    std::int64_t quota_; // bytes for each other rank
    Receive receive_;
    std::vector<std::vector<Parcel>> posted_;
    std::vector<std::int64_t> posted_bytes_;
    std::vector<Parcel> arriving_;
    std::vector<runtime::Handle> travelling_;
};

// All ranks call it, with a queue in their depot for each. What arrives is put in the depot.
Parcels deliver(Crew& crew, std::vector<Parcels> queues);
// The same, for a receiver that needs each parcel only once. Its own queue must be empty.
void deliver(Crew& crew, std::vector<Parcels> queues, const Shuffle::Receive& receive);

} // namespace windrow::mpi
