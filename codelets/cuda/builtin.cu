#include "codelets/cuda/builtin.hpp"

#include "codelets/cuda/traversal.cuh"

namespace windrow::ops {

DeviceKernels builtin_cuda_kernels(OperatorId id, Domain domain) {
    switch (id) {
#define WINDROW_CASE(Op)                                                                \
    case OperatorId::Op:                                                                \
        return domain == Domain::real ? gpu::device_kernels<scalar::Op<Domain::real>>() \
                                      : gpu::device_kernels<scalar::Op<Domain::integer>>();
        WINDROW_OPERATORS(WINDROW_CASE)
#undef WINDROW_CASE
#define WINDROW_CASE(Op) \
    case OperatorId::Op: \
        return gpu::device_kernels<scalar::Op>();
        WINDROW_REAL_OPERATORS(WINDROW_CASE)
#undef WINDROW_CASE
    }
    return {};
}

} // namespace windrow::ops
