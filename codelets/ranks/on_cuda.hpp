// The CUDA kernels of order statistics.
#pragma once

#include "../ops/job.hpp"

namespace windrow::ops::ranks {

// They throw std::runtime_error when CUB reports a failure.
DeviceKernels cuda_kernels(Domain domain);

} // namespace windrow::ops::ranks
