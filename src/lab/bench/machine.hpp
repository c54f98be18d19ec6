// The machine, as a running StarPU sees it. Of several GPUs, "the GPU" is its first.
#pragma once

#include "src/lab/bench/cases.hpp"
#include "src/lab/bench/gpu.hpp"

namespace windrow::lab::bench {

// Its processor and its GPU.
std::string describe_host();
// That and its workers, for the top of a report.
std::string describe_machine();

// Null without one.
std::unique_ptr<Gpu> open_gpu();

// The bytes of the host's memory, or of the GPU's if there is one and that is smaller.
std::int64_t least_memory();

// Throws unless there is room for the case's inputs and results.
void check_room(const Case& test);

} // namespace windrow::lab::bench
