// StarPU for a library call: the host program's if it runs, else one of our own.
//
// A forked child has no workers, and StarPU cannot be started again without them. So a fork waits
// for the calls on a runtime of ours and stops it, and each process starts its own when it next
// needs one. A host's runtime, or one that a stream has data in, cannot be stopped: that leaves the
// child stranded.
#pragma once

#include "src/runtime/runtime.hpp"

namespace windrow::runtime {

// All sessions share one runtime. If it is ours, the last session stops it.
class Session {
public:
    enum class Use {
        lazy,  // as `keep`, but leaves it to another to start StarPU
        keep,  // holds nothing in StarPU
        call,  // ends by itself, so a fork can wait for it
        stream // holds handles for as long as the host likes
    };

    // One that keeps a runtime of ours also keeps up to `idle_bytes` of buffers for later calls.
    Session(Device device, Use use, std::int64_t idle_bytes = 0);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    // Our own runtime is paused while no session is busy. A host's is never paused.
    void set_busy(bool busy);
    // Says that from now on it only keeps the runtime.
    void retire();

private:
    Use use_;
    std::int64_t idle_bytes_;
    bool shares_ours_ = false;
    bool busy_ = false;
};

// Holds forks back for a moment, around work that takes locks which a child would need.
class NoFork {
public:
    NoFork();
    ~NoFork();
    NoFork(const NoFork&) = delete;
    NoFork& operator=(const NoFork&) = delete;
};

// True while StarPU is one that sessions have started. They may pause it at any time.
bool runs_for_sessions();
// True in a child that was forked while StarPU ran. It must not touch StarPU, even to free things.
bool stranded();
// Throws in such a child.
void require_workers();

} // namespace windrow::runtime
