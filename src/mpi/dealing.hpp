// Each rank reads a part of a table, and deals its rows to their lanes.
#pragma once

#include <map>

#include "src/cli/feed.hpp"
#include "src/cli/outlet.hpp"
#include "src/mpi/attempt.hpp"
#include "src/mpi/lanes.hpp"

namespace windrow::mpi {

// What one rank has of a table afterwards.
struct Hand {
    std::vector<std::int64_t> starts; // of each rank's part in the table, and then its end
    // In the table's order: all of its own lane, and what it has read of the common keys.
    std::map<int, Parcels> lanes;
    std::deque<Receipt> receipts;
    io::BadCount bad;
};

struct Dealing {
    const cli::AggregateOptions& options;
    const engine::Plan& plan;
    cli::Feed& feed;
    bool at;
    cli::Outlet* outlet; // if the results are of this table's rows
};

// All ranks call it, first for the input, which chooses the common keys. Throws as Attempt::settle.
Hand deal_table(Crew& crew, const Dealing& dealing, Lanes& lanes, Attempt& attempt);

} // namespace windrow::mpi
