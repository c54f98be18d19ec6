// The built-in operators' CPU kernels, and the choice of instruction set.
#pragma once

#include <string>
#include <vector>

#include "../ops/operators.hpp"

namespace windrow::ops {

// The kernels for the instruction set in use.
Kernels builtin_cpu_kernels(OperatorId id, Domain domain);
// For AVX2, or else for the instruction set that every CPU of this kind has.
Kernels narrower_kernels(OperatorId id, Domain domain, bool avx2);

// The same without SIMD, for those that read integers as doubles.
Kernels one_lane_kernels(OperatorId id);

// Lower-case names of the instruction sets that both this build and this CPU have, best first.
std::vector<std::string> simd_targets();
std::string simd_target();
// Makes later plans use `name`. Returns false when it is not among simd_targets().
bool use_simd_target(const std::string& name);

} // namespace windrow::ops
