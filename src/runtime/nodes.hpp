// The memory nodes of a running StarPU.
#pragma once

#include <vector>

#include <starpu.h>

namespace windrow::runtime {

bool is_gpu(unsigned node);
std::vector<unsigned> gpu_nodes();
// The bytes that StarPU may use on the smallest GPU; `SIZE_MAX` if there is no such limit.
std::size_t gpu_memory();

// Whether a memory node, or any GPU, holds the handle's current value. Only a hint while its tasks
// can still run.
bool valid_on(starpu_data_handle_t handle, unsigned node);
bool valid_on_gpu(starpu_data_handle_t handle);

} // namespace windrow::runtime
