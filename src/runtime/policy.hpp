// The scheduling policy named "windrow".
#pragma once

#include <starpu.h>

namespace windrow::runtime {

// Hands out tasks as dispatcher.hpp says, and fetches a GPU's next task ahead of it. Idle workers
// sleep, where StarPU's own policies spin: a spinning worker takes the core from the thread that
// reads the input and submits the tasks.
starpu_sched_policy& windrow_policy();

// Wakes the sleeping workers of the global context for good, so that a shutdown need not wait for
// them. Does nothing under another policy.
void rouse_workers();

} // namespace windrow::runtime
