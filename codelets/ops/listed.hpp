// The operators that are compiled only for listed windows, and without SIMD: one kernel for each
// kind of device, where those of operators.hpp take a dozen. Their queries run in rounds.
#pragma once

#include "operators.hpp"

// X(struct) for each. One that reads integers as doubles serves both domains.
#define WINDROW_LISTED_OPERATORS(X) \
    X(Product)                      \
    X(LinearMean)                   \
    X(RecursiveMean)                \
    X(DecayingVariance)             \
    X(DecayingCovariance)           \
    X(Trapezoids) X(Growth) X(ExtremeBy<Domain::real>) X(ExtremeBy<Domain::integer>)

namespace windrow::ops {

namespace scalar {
#include "courses.inl"
} // namespace scalar

// By their place in the list.
Kernels listed_cpu_kernels(std::size_t index);
DeviceKernels listed_cuda_kernels(std::size_t index);

} // namespace windrow::ops
