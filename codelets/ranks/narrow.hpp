// Quantiles of narrow sliding windows on the CPU, each kept sorted in a SIMD lane.
#pragma once

#include "key_reader.hpp"

namespace windrow::ops::ranks {

// Returns false, having done nothing, if another method suits the job better.
bool slide_narrow(const Job& job, const KeyReader& reader);

} // namespace windrow::ops::ranks
