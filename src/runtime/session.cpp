#include "src/runtime/session.hpp"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <utility>

#include <starpu.h>

#include "codelets/environment.hpp"
#include "src/core/failure.hpp"
#include "src/runtime/memory.hpp"

namespace windrow::runtime {
namespace {

struct Shared {
    std::mutex mutex;
    std::condition_variable changed; // `calls` or `holds` has dropped
    std::optional<Runtime> runtime;
    std::optional<Pause> pause;
    std::unique_ptr<ReuseBuffers> reuse;
    std::int64_t idle_bytes = 0;
    std::optional<Device> device; // that the sessions' runtime was started for
    int sessions = 0;
    int busy_sessions = 0;
    int calls = 0;
    int streams = 0;
    int holds = 0; // by a fork or a restart
    bool stranded = false;

    std::unique_lock<std::mutex> lock_between_holds() {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return holds == 0; });
        return lock;
    }

    void count(Session::Use use, int change) {
        calls += use == Session::Use::call ? change : 0;
        streams += use == Session::Use::stream ? change : 0;
        changed.notify_all();
    }

    void allow_idle(std::int64_t bytes) {
        idle_bytes += bytes;
        if (bytes != 0 || !reuse) {
            reuse = runtime && idle_bytes > 0
                        ? std::make_unique<ReuseBuffers>(cuda_workers() > 0, idle_bytes)
                        : nullptr;
        }
    }

    void stop() {
        const codelets::StandardEnvironment standard;
        reuse.reset();
        pause.reset();
        runtime.reset();
    }

    // Holds new calls back until the caller has counted `holds` down again.
    void stop_after_calls(std::unique_lock<std::mutex>& lock) {
        ++holds;
        changed.wait(lock, [&] { return calls == 0 || streams > 0; });
        if (streams == 0) {
            stop();
        }
    }

    // StarPU cannot add workers while it runs.
    void make_room_for_gpus(std::unique_lock<std::mutex>& lock, Device wanted) {
        if (runtime ? cuda_workers() > 0 : starpu_is_initialized() != 0) {
            return;
        }
        usual_mix(wanted); // throws if there are none
        stop_after_calls(lock);
        device = runtime ? device : wanted;
        --holds;
        changed.notify_all();
    }
};

// Never destroyed: a session in a static object may outlive any other static object.
Shared& shared() {
    static auto* const instance = new Shared;
    return *instance;
}

// A task that forks would wait for itself.
thread_local bool fork_holds_lock = false;

void before_fork() {
    Shared& all = shared();
    fork_holds_lock = !all.stranded && !on_worker();
    if (!fork_holds_lock) {
        return;
    }
    std::unique_lock lock(all.mutex);
    all.stop_after_calls(lock);
    static_cast<void>(lock.release());
}

void after_fork_in_parent() {
    if (Shared& all = shared(); fork_holds_lock) {
        --all.holds;
        all.changed.notify_all();
        all.mutex.unlock();
    }
}

// The old mutex and condition may count waiters that the child does not have. Nor does the device
// carry over: CUDA does not survive a fork.
void after_fork_in_child() {
    const int sessions = shared().sessions;
    const std::int64_t idle_bytes = shared().idle_bytes;
    Shared& all = *new (&shared()) Shared;
    all.sessions = sessions;
    all.idle_bytes = idle_bytes;
    all.stranded = starpu_is_initialized() != 0;
}

__attribute__((constructor)) void watch_forks() {
    shared();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

} // namespace

Session::Session(Device device, Use use, std::int64_t idle_bytes)
    : use_(use == Use::lazy ? Use::keep : use), idle_bytes_(idle_bytes) {
    require_workers();
    Shared& all = shared();
    auto lock = all.lock_between_holds();
    if (use != Use::lazy && all.device && (device == Device::cuda || device == Device::all)) {
        all.make_room_for_gpus(lock, device);
    }
    shares_ours_ = all.runtime || starpu_is_initialized() == 0;
    if (shares_ours_ && !all.runtime && use != Use::lazy) {
        all.runtime.emplace(all.device.value_or(device));
        all.device = all.device.value_or(device);
        all.pause.emplace();
    }
    if (shares_ours_) {
        ++all.sessions;
        all.count(use_, 1);
        all.allow_idle(idle_bytes_);
    }
}

Session::~Session() {
    if (!shares_ours_ || stranded()) {
        return;
    }
    retire();
    Shared& all = shared();
    const std::lock_guard lock(all.mutex);
    all.allow_idle(-idle_bytes_);
    if (--all.sessions == 0) {
        all.stop();
        all.device.reset();
    }
}

void Session::set_busy(bool busy) {
    if (!shares_ours_ || busy == busy_ || use_ == Use::keep) {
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

void Session::retire() {
    set_busy(false);
    if (Shared& all = shared(); shares_ours_) {
        const std::lock_guard lock(all.mutex);
        all.count(std::exchange(use_, Use::keep), -1);
    }
}

NoFork::NoFork() {
    const auto lock = shared().lock_between_holds();
    shared().count(Session::Use::call, 1);
}

NoFork::~NoFork() {
    const std::lock_guard lock(shared().mutex);
    shared().count(Session::Use::call, -1);
}

bool runs_for_sessions() {
    if (!Runtime::running()) {
        return false;
    }
    const std::lock_guard lock(shared().mutex);
    return shared().runtime.has_value();
}

bool stranded() { return shared().stranded; }

void require_workers() {
    if (stranded()) {
        throw Failure(Cause::usage,
                      "this process was forked while {}, so it has no StarPU workers; fork {}",
                      Runtime::running() ? "a windrow stream was unfinished"
                                         : "the program's own StarPU was running",
                      Runtime::running() ? "when no stream is" : "before starpu_init");
    }
}

} // namespace windrow::runtime
