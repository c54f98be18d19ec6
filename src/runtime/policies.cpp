#include "src/runtime/policies.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <map>

#include <fmt/ranges.h>

#include "src/core/failure.hpp"
#include "src/runtime/policy.hpp"

namespace windrow::runtime {
namespace {

using Policies = std::map<std::string, starpu_sched_policy*>;

// In StarPU 1.3 it never starts a task that has a performance model, whoever submits it.
constexpr std::string_view broken_policy =
    STARPU_MINOR_VERSION < 4 ? "modular-heteroprio-heft" : "";

void add_policies(starpu_sched_policy* const* list, Policies& to) {
    for (; list != nullptr && *list != nullptr; ++list) {
        if ((*list)->policy_name != nullptr) {
            to[(*list)->policy_name] = *list;
        }
    }
}

// StarPU 1.4's convention. Loading the library here makes it work with 1.3 too.
starpu_sched_policy** plugged_in() {
    const char* const path = std::getenv("STARPU_SCHED_LIB");
    if (path == nullptr || *path == '\0') {
        return nullptr;
    }
    void* const library = dlopen(path, RTLD_NOW);
    void* const list =
        library != nullptr ? dlsym(library, "starpu_get_sched_lib_policies") : nullptr;
    if (list == nullptr) {
        throw Failure(Cause::usage, "cannot use STARPU_SCHED_LIB: {}", dlerror());
    }
    return reinterpret_cast<starpu_sched_policy** (*)()>(list)();
}

Policies all_policies() {
    Policies all{{windrow_policy().policy_name, &windrow_policy()}};
    add_policies(starpu_sched_get_predefined_policies(), all);
    all.erase(std::string(broken_policy));
    add_policies(plugged_in(), all);
    return all;
}

} // namespace

std::vector<std::string> policy_names() {
    std::vector<std::string> names;
    for (const auto& [name, policy] : all_policies()) {
        names.push_back(name);
    }
    return names;
}

starpu_sched_policy& policy_named(const std::string& name) {
    const Policies all = all_policies();
    if (const auto found = all.find(name); found != all.end()) {
        return *found->second;
    }
    throw Failure(Cause::usage, "STARPU_SCHED={} {}; choose from {}", name,
                  name == broken_policy ? "hangs in StarPU 1.3"
                                        : "is not a known scheduling policy",
                  fmt::join(policy_names(), ", "));
}

} // namespace windrow::runtime
