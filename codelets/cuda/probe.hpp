// Finds out whether a GPU can run windrow's kernels. StarPU aborts on one that it cannot open.
#pragma once

#include <string>

namespace windrow::ops {

// What is wrong with it, or nothing. It becomes the calling thread's current GPU.
std::string probe_gpu(int index);

} // namespace windrow::ops
