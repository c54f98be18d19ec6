#include "codelets/ops/listed.hpp"

#include "codelets/cpu/one_lane.hpp"

namespace windrow::ops {
namespace {

template <class Op> void listed_on_cpu(const SegmentJob& job, Device /*unused*/) {
    segments_on_cpu<Op>(job, nullptr, scalar::finish_listed<Op, Op>);
}

template <class Op> Kernels kernels_of() {
    if constexpr (Op::slides) {
        return scalar::cpu_kernels<Op, Op>();
    }
    return {.segments = listed_on_cpu<Op>};
}

} // namespace

Kernels listed_cpu_kernels(ListedId id) {
#define WINDROW_KERNEL(Op) kernels_of<scalar::Op>(),
    return std::array{WINDROW_LISTED_OPERATORS(WINDROW_KERNEL)}.at(static_cast<std::size_t>(id));
#undef WINDROW_KERNEL
}

} // namespace windrow::ops
