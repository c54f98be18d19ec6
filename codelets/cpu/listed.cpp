#include "codelets/ops/listed.hpp"

#include "codelets/cpu/one_lane.hpp"

namespace windrow::ops {
namespace {

template <class Op> void listed_on_cpu(const SegmentJob& job, Device /*unused*/) {
    segments_on_cpu<Op>(job, nullptr, scalar::finish_listed<Op, Op>);
}

} // namespace

Kernels listed_cpu_kernels(std::size_t index) {
#define WINDROW_KERNEL(Op) listed_on_cpu<scalar::Op>,
    return {.segments = std::array{WINDROW_LISTED_OPERATORS(WINDROW_KERNEL)}.at(index)};
#undef WINDROW_KERNEL
}

} // namespace windrow::ops
