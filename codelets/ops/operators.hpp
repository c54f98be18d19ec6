// The list that drives dispatch, instantiation and the names of aggregates.
#pragma once

#include <array>

#include "scalar.hpp"

// X(struct) for every operator. Each is instantiated for both domains.
#define WINDROW_OPERATORS(X) \
    X(Count) X(Sum) X(PreciseSum) X(Extreme) X(ExtremeRow) X(Ends) X(Variance)

namespace windrow::ops {

namespace scalar {
#include "operators.inl"
} // namespace scalar

enum class OperatorId {
#define WINDROW_ENUMERATOR(Op) Op,
    WINDROW_OPERATORS(WINDROW_ENUMERATOR)
#undef WINDROW_ENUMERATOR
};

} // namespace windrow::ops
