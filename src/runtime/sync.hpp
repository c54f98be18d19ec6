// What the policy locks and sleeps with. Under SimGrid all workers are one thread, and time is
// simulated, so there it takes SimGrid's stand-ins.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include <starpu.h>

#ifdef STARPU_SIMGRID
#include <simgrid/s4u/ConditionVariable.hpp>
#endif

namespace windrow::runtime {

#ifdef STARPU_SIMGRID
class Mutex {
public:
    void lock() { mutex_->lock(); }
    void unlock() { mutex_->unlock(); }

private:
    friend class Condition;

    simgrid::s4u::MutexPtr mutex_ = simgrid::s4u::Mutex::create();
};

// StarPU's timed wait goes through SimGrid's C function, which in 3.32 loses the mutex.
class Condition {
public:
    void notify_one() { condition_->notify_one(); }
    void notify_all() { condition_->notify_all(); }
    void wait_for(std::unique_lock<Mutex>& lock, std::chrono::duration<double> time) {
        std::unique_lock held(*lock.mutex()->mutex_, std::adopt_lock);
        condition_->wait_for(held, time.count());
        held.release();
    }

private:
    simgrid::s4u::ConditionVariablePtr condition_ = simgrid::s4u::ConditionVariable::create();
};
#else
using Mutex = std::mutex;
using Condition = std::condition_variable;
#endif

inline double seconds_now() { return starpu_timing_now() * 1e-6; }

} // namespace windrow::runtime
