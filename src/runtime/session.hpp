// StarPU for a library call: the host program's if it runs, else one of our own.
#pragma once

#include "src/runtime/runtime.hpp"

namespace windrow::runtime {

// All sessions share one runtime. If it is ours, the last session stops it.
class Session {
public:
    explicit Session(Device device);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    // Our own runtime is paused while no session is busy. A host's is never paused.
    void set_busy(bool busy);

    // True while the running StarPU is one that a session started.
    static bool owns_runtime();

private:
    bool shares_ours_ = false;
    bool busy_ = false;
};

} // namespace windrow::runtime
