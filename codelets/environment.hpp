// What a host program can set on a thread that would change our results or stop us: the rounding
// mode, flushing to zero, floating-point traps and the C library's locale.
#pragma once

#include <cfenv>
#include <clocale>

namespace windrow::codelets {

// Gives this thread the defaults of all those. When destroyed it puts back what it found, with the
// exception flags. Every way into windrow makes one: calls, tasks, callbacks and the policy.
class StandardEnvironment {
public:
    StandardEnvironment();
    ~StandardEnvironment();
    StandardEnvironment(const StandardEnvironment&) = delete;
    StandardEnvironment& operator=(const StandardEnvironment&) = delete;

private:
    friend class HostEnvironment;

    void enter() const;
    void leave() const;

    std::fenv_t found_floats_{};
    locale_t found_locale_{};
};

// Suspends this thread's StandardEnvironment, if it has one, while the host's own code runs.
class HostEnvironment {
public:
    HostEnvironment();
    ~HostEnvironment();
    HostEnvironment(const HostEnvironment&) = delete;
    HostEnvironment& operator=(const HostEnvironment&) = delete;

private:
    const StandardEnvironment* suspended_;
};

// Returns what `call` does, in the host's environment.
template <class Call> decltype(auto) as_host(const Call& call) {
    const HostEnvironment host;
    return call();
}

} // namespace windrow::codelets
