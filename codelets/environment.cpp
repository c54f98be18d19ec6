#include "codelets/environment.hpp"

namespace windrow::codelets {
namespace {

// Those that are made while it is in force have nothing to do.
thread_local const StandardEnvironment* in_force = nullptr;

} // namespace

StandardEnvironment::StandardEnvironment() {
    if (in_force == nullptr) {
        std::fegetenv(&found_floats_);
        found_locale_ = uselocale(nullptr);
        enter();
    }
}

StandardEnvironment::~StandardEnvironment() {
    if (in_force == this) {
        leave();
    }
}

void StandardEnvironment::enter() const {
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    std::fesetenv(FE_DFL_ENV);
    uselocale(c_locale);
    in_force = this;
}

void StandardEnvironment::leave() const {
    in_force = nullptr;
    uselocale(found_locale_);
    std::fesetenv(&found_floats_);
}

HostEnvironment::HostEnvironment() : suspended_(in_force) {
    if (suspended_ != nullptr) {
        suspended_->leave();
    }
}

HostEnvironment::~HostEnvironment() {
    if (suspended_ != nullptr) {
        suspended_->enter();
    }
}

} // namespace windrow::codelets
