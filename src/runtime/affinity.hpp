// Under OMP_PROC_BIND, OMP_PLACES or GOMP_CPU_AFFINITY, OpenMP ties the first thread to one place
// as soon as it is loaded, and every thread that this one starts would inherit that.
#pragma once

#include <sched.h>

#include <optional>

namespace windrow::runtime {

// If OpenMP has tied this thread, gives it back the cores that the process was started with, and
// returns those that it had.
std::optional<cpu_set_t> untie_from_openmp();

// The same, until destroyed.
class Untied {
public:
    Untied() : place_(untie_from_openmp()) {}
    ~Untied();
    Untied(const Untied&) = delete;
    Untied& operator=(const Untied&) = delete;

private:
    std::optional<cpu_set_t> place_;
};

} // namespace windrow::runtime
