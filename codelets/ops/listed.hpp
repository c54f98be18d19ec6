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
    X(Trapezoids) X(Growth) X(RealByExtreme) X(IntegerByExtreme)

namespace windrow::ops {

namespace scalar {
#include "courses.inl"
} // namespace scalar

enum class ListedId {
#define WINDROW_ENUMERATOR(Op) Op,
    WINDROW_LISTED_OPERATORS(WINDROW_ENUMERATOR)
#undef WINDROW_ENUMERATOR
};

Kernels listed_cpu_kernels(ListedId id);
DeviceKernels listed_cuda_kernels(ListedId id);

} // namespace windrow::ops
