// The built-in operators' CUDA kernels.
#pragma once

#include "../ops/operators.hpp"

namespace windrow::ops {

DeviceKernels builtin_cuda_kernels(OperatorId id, Domain domain);

} // namespace windrow::ops
