#pragma once

#include "codelets/ops/scalar.hpp"

namespace windrow::ops {

namespace scalar {
#include "tests/engine/hash_operator.inl"
} // namespace scalar

Kernels hash_cpu_kernels(Domain domain);
DeviceKernels hash_cuda_kernels(Domain domain);
// That the CUDA kernels take every GPU to have.
std::size_t& shared_memory_limit();

} // namespace windrow::ops
