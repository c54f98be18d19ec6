// Records a Schedule. StarPU knows which tasks share a handle, but many of ours have none, and
// follow each other through callbacks and waits. So the code that submits and waits says so here.
//
// All but Trace itself does nothing, at the cost of one load, unless a trace is on.
#pragma once

#include <functional>
#include <optional>

#include "src/runtime/handle.hpp"
#include "src/runtime/schedule.hpp"
#include "src/runtime/transfer_clock.hpp"

namespace windrow::runtime {

// There can be one at a time, and only for a running StarPU that we own.
class Trace {
public:
    // Timing them slows transfers a little.
    enum class Transfers { timed, untimed };

    // Any thread calls `on_progress` when a task or a wait has ended.
    explicit Trace(Transfers transfers = Transfers::timed, std::function<void()> on_progress = {});
    ~Trace();
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;

    // Ends it now, and then waits for every task.
    Schedule finish();

private:
    std::optional<TransferClock> transfers_;
};

// Call just before it is submitted. `rows` matter only to host work.
void trace_submission(starpu_task& task, const Buffers& buffers, bool on_gpus,
                      std::int64_t rows = 0);

// An activity of one trace, or none.
using Mark = std::uint64_t;

// Call just before StarPU is asked to acquire the handle in host memory.
Mark trace_fetch(const Handle& handle, starpu_data_access_mode mode);

// The parts of something that is waited for. Thread-safe.
class Causes {
public:
    // What this thread has done so far is one of them.
    void add();
    // The moment at which all have ended.
    Mark joined();

private:
    std::vector<Mark> marks_;
};

// While one lives, what this thread does follows from `cause` alone.
class Following {
public:
    struct InTask {};
    struct InCallback {};
    struct Thread;

    explicit Following(Mark cause);
    // For the function of the current task, and for its callback, which also notes that it ran.
    explicit Following(InTask /*current*/);
    explicit Following(InCallback /*current*/);
    ~Following();
    Following(const Following&) = delete;
    Following& operator=(const Following&) = delete;

private:
    std::unique_ptr<Thread> before_;
};

// While one lives, this thread does no work. What it does afterwards follows from `awaited` too.
class Waiting {
public:
    explicit Waiting(Causes* awaited = nullptr);
    // For a blocking acquire in host memory.
    Waiting(const Handle& handle, starpu_data_access_mode mode);
    ~Waiting();
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;

private:
    Causes* awaited_ = nullptr;
    Mark fetch_ = 0;
};

} // namespace windrow::runtime
