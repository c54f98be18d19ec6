// The list that drives dispatch, instantiation and the names of aggregates.
#pragma once

#include <array>

#include "scalar.hpp"

// X(struct) for every operator that is instantiated for both domains.
#define WINDROW_OPERATORS(X) \
    X(Count) X(Sum) X(PreciseSum) X(Extreme) X(ExtremeRow) X(Ends) X(Variance)
// And for every one that reads integers as doubles.
#define WINDROW_REAL_OPERATORS(X) X(Moments) X(Covariance) X(WeightedMean) X(DecayingMean)

namespace windrow::ops {

namespace scalar {
#include "operators.inl"
} // namespace scalar

enum class OperatorId {
#define WINDROW_ENUMERATOR(Op) Op,
    WINDROW_OPERATORS(WINDROW_ENUMERATOR) WINDROW_REAL_OPERATORS(WINDROW_ENUMERATOR)
#undef WINDROW_ENUMERATOR
};

} // namespace windrow::ops
