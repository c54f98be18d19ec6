// Ends a series where its key has had no row for longer than the expiry. Further rows begin a new
// one. That depends on the times alone, and not on when rows arrive.
#pragma once

#include "src/exec/stages/series.hpp"

namespace windrow::engine {

// Each series becomes those that have `ended`, followed by the one that its shard goes on with.
// `first_series` are places among the series, in order, and move with them. Unless it is the `last`
// round, a series also ends if the watermark has left it behind.
void split_expired(OrderedRows& rows, std::int64_t expiry, std::int64_t watermark, bool last,
                   std::span<std::int64_t> first_series);

} // namespace windrow::engine
