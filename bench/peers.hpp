// What windrow is compared with on a GPU. Each call blocks until the GPU is done.
#pragma once

#include "codelets/ops/basics.hpp"

namespace windrow::bench {

// cub::DeviceReduce::Sum, into the type that windrow sums in. Returns a word of device memory.
const void* cub_sum(ops::Type type, const void* values, std::int64_t rows);

// cudaMemcpy slows to half for allocations of 4 GiB, so a plain kernel is offered too.
void device_copy(const void* from, void* to, std::size_t bytes, bool by_kernel);

} // namespace windrow::bench
