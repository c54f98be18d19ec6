// What a ready StarPU task would cost each device, judged by its work and by where its data is.
#pragma once

#include <starpu.h>

#include "src/runtime/dispatcher.hpp"

namespace windrow::runtime {

// Any worker but a core belongs to the device that has the number of its memory node.
int device_of(int worker);

bool can_run(int worker, starpu_task* task, unsigned* implementation = nullptr);

// `workers` has those of each device.
Ticket price(starpu_task* task, const std::vector<std::vector<int>>& workers);

} // namespace windrow::runtime
