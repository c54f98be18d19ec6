#include "src/runtime/session.hpp"

#include <atomic>
#include <mutex>

#include <starpu.h>

namespace windrow::runtime {
namespace {

struct Shared {
    std::mutex mutex;
    std::optional<Runtime> runtime;
    std::optional<Pause> pause;
    std::atomic<bool> owned = false; // for those who must not wait for the mutex
    int sessions = 0;
    int busy_sessions = 0;
};

// Never destroyed: a session in a static object may outlive any other static object.
Shared& shared() {
    static auto* const instance = new Shared;
    return *instance;
}

} // namespace

Session::Session(Device device) {
    Shared& all = shared();
    const std::lock_guard lock(all.mutex);
    if (!all.runtime && starpu_is_initialized() == 0) {
        all.runtime.emplace(device);
        all.owned = true;
        all.pause.emplace();
    }
    shares_ours_ = all.runtime.has_value();
    all.sessions += shares_ours_ ? 1 : 0;
}

Session::~Session() {
    set_busy(false);
    Shared& all = shared();
    const std::lock_guard lock(all.mutex);
    if (shares_ours_ && --all.sessions == 0) {
        all.pause.reset();
        all.runtime.reset();
        all.owned = false;
    }
}

bool Session::owns_runtime() { return shared().owned; }

void Session::set_busy(bool busy) {
    if (!shares_ours_ || busy == busy_) {
        return;
    }
    busy_ = busy;
    Shared& all = shared();
    const std::lock_guard lock(all.mutex);
    all.busy_sessions += busy ? 1 : -1;
    if (all.busy_sessions == 0) {
        all.pause.emplace();
    } else {
        all.pause.reset();
    }
}

} // namespace windrow::runtime
