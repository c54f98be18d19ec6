// The CUDA kernels of order statistics.
#pragma once

#include "variety.hpp"

namespace windrow::ops::ranks {

// They throw std::runtime_error when CUB reports a failure.
DeviceKernels cuda_kernels(Domain domain);
DeviceKernels cuda_kernels(Variety kind, Domain domain);

} // namespace windrow::ops::ranks
