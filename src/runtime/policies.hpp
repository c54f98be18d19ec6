// The policies that STARPU_SCHED can name: ours, StarPU's, and those in STARPU_SCHED_LIB.
#pragma once

#include <string>
#include <vector>

struct starpu_sched_policy;

namespace windrow::runtime {

// Sorted. Throws if STARPU_SCHED_LIB cannot be used.
std::vector<std::string> policy_names();

// Throws a usage Failure unless there is one that works.
starpu_sched_policy& policy_named(const std::string& name);

} // namespace windrow::runtime
