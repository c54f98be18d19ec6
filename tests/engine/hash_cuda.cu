#include "codelets/cuda/traversal.cuh"
#include "tests/engine/hash_operator.hpp"

namespace windrow::ops {

DeviceKernels hash_cuda_kernels(Domain domain) {
    return domain == Domain::real ? gpu::device_kernels<scalar::Hash<Domain::real>>()
                                  : gpu::device_kernels<scalar::Hash<Domain::integer>>();
}

std::size_t& shared_memory_limit() { return gpu::shared_limit(); }

} // namespace windrow::ops
