// StarPU-MPI, which moves a handle as soon as the tasks that write it are done.
#pragma once

#include "src/runtime/handle.hpp"

namespace windrow::mpi {

// Lives inside a Runtime, on every rank. No call waits: releasing a host vector does.
class Transport {
public:
    // `counts` turns on StarPU's counters of traffic.
    Transport(int ranks, bool counts);
    ~Transport();
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;

    // The two ranks give the same number to the same parcel, and have handles of the same sizes.
    // Null ones are left out.
    static void send(const std::vector<runtime::Handle>& parcel, int to, std::size_t number);
    static void receive(const std::vector<runtime::Handle>& parcel, int from, std::size_t number);

    // Once this rank's sends are complete.
    std::int64_t bytes_sent() const;

private:
    int ranks_;
    bool quiet_; // the user has not asked for StarPU's own report
};

} // namespace windrow::mpi
