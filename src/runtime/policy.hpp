// The scheduling policy named "windrow".
#pragma once

#include <starpu.h>

namespace windrow::runtime {

// Workers pull tasks, in order of priority and then of age. A task whose input is mostly on a GPU
// waits for that GPU. Idle workers sleep, where StarPU's own policies spin: a spinning worker takes
// the core from the thread that reads the input and submits the tasks.
starpu_sched_policy& windrow_policy();

// Wakes the sleeping workers of the global context for good, so that a shutdown need not wait for
// them. Does nothing under another policy.
void rouse_workers();

} // namespace windrow::runtime
