// Tells whether two runs gave the same results. Both functions use all cores.
#pragma once

#include "src/runtime/array.hpp"

namespace windrow::lab::sweep {

// For the results from output `first` on. The sum over all batches does not depend on where they
// were cut, nor on the bits that stand in for a missing value.
std::uint64_t checksum_of(const Batch& results, std::int64_t first = 0);

// Overwrites results, so that a run which leaves some out cannot pass on those of the run before.
void scrub(const Batch& results);

} // namespace windrow::lab::sweep
