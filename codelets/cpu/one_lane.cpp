#include "codelets/cpu/one_lane.hpp"

#include "codelets/cpu/kernels.hpp"

namespace windrow::ops {

Kernels one_lane_kernels(OperatorId id) {
    switch (id) {
#define WINDROW_CASE(Op) \
    case OperatorId::Op: \
        return scalar::cpu_kernels<scalar::Op, scalar::Op>();
        WINDROW_REAL_OPERATORS(WINDROW_CASE)
#undef WINDROW_CASE
    default:
        return {};
    }
}

} // namespace windrow::ops
