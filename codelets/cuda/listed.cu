#include "codelets/cuda/traversal.cuh"
#include "codelets/ops/listed.hpp"

namespace windrow::ops {
namespace {

template <class Op> DeviceKernels listed_on_cuda() {
    DeviceKernels kernels;
    if constexpr (Op::slides) {
        kernels = gpu::device_kernels<Op>();
    }
    kernels.segments = gpu::segments<Op>;
    kernels.segments_scratch = gpu::segments_scratch<Op>;
    return kernels;
}

} // namespace

DeviceKernels listed_cuda_kernels(ListedId id) {
#define WINDROW_KERNELS(Op) listed_on_cuda<scalar::Op>(),
    return std::array{WINDROW_LISTED_OPERATORS(WINDROW_KERNELS)}.at(static_cast<std::size_t>(id));
#undef WINDROW_KERNELS
}

} // namespace windrow::ops
