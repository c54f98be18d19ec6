// Checks results by plain recomputation. It shares no code with windrow's kernels.
#pragma once

#include "src/lab/bench/cases.hpp"

namespace windrow::lab::bench {

// What a check found wrong, in words; empty if nothing.
using Fault = std::string;

struct Expected {
    long double value = 0; // NaN for a missing result
    long double tolerance = 0;

    Fault fault_in(const Array& results, std::int64_t output) const;
};

// `inputs` are the value columns, and then the times if the work has any. The tolerance is the
// accuracy that windrow promises.
Expected recompute(const Work& work, const std::vector<Array>& inputs, std::int64_t output);

// No result may still be poison, and a sample, from the first to the last, must be as recomputed.
Fault check_results(const Work& work, const std::vector<Array>& inputs, const Array& results);

Fault check_same_bits(const Array& results, const Array& from_cores, std::int64_t outputs);

} // namespace windrow::lab::bench
