// Our policy, for programs that start StarPU themselves.
#include <array>
#include <string_view>

#include <windrow/windrow.h>

#include "src/runtime/policy.hpp"

starpu_sched_policy* windrow_sched_policy() { return &windrow::runtime::windrow_policy(); }

// What StarPU 1.4 looks for in the library that STARPU_SCHED_LIB names.
extern "C" {

WINDROW_API starpu_sched_policy* starpu_get_sched_lib_policy(const char* name) {
    starpu_sched_policy* const policy = windrow_sched_policy();
    return name == std::string_view(policy->policy_name) ? policy : nullptr;
}

WINDROW_API starpu_sched_policy** starpu_get_sched_lib_policies() {
    static std::array<starpu_sched_policy*, 2> list{windrow_sched_policy(), nullptr};
    return list.data();
}
}
