// A group of tasks that is waited for as one, without waiting for anyone else's.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "src/exec/placement.hpp"
#include "src/exec/task.hpp"
#include "src/runtime/jobs.hpp"

namespace windrow::engine {

class Submission final : public std::enable_shared_from_this<Submission>,
                         private codelets::FailureSink {
public:
    using Callback = std::function<void(const Submission&)>;

    static std::shared_ptr<Submission> make(const Placement& placement);

    const Placement& placement() const { return placement_; }
    bool allows_cuda() const { return allows_cuda_; }

    void submit(const Task& task);
    bool has_tasks() const { return has_tasks_; }
    bool waits_for_data() const { return waits_for_data_; }
    void fail(const char* reason) noexcept override;
    bool spoilt() const noexcept override;
    bool cancelled() const noexcept override;
    // Brings `handle` to host memory once its writers are done.
    void fetch(const runtime::Handle& handle);
    // Fails the submission if the `faults` of a task over `ranges` report any; see `failure_in`.
    void watch(const runtime::Handle& faults, const ops::RowRanges& ranges, const std::string& name,
               std::int64_t series_outputs = 0);
    // Makes `results` missing after all, if a task so far has failed or met an expression's fault.
    // A row with a fault counts as missing, so any window that holds it is wrong. Returns the
    // verdict: a handle that is written once that is known.
    runtime::Handle withdraw_if_spoilt(const std::vector<Slice>& results);
    // Has it be spoilt if an `earlier` one is, whose summaries it reads.
    void depend_on(std::shared_ptr<const Submission> earlier, const runtime::Handle& verdict);
    // Makes some `outputs` of a result missing, and keeps those before them.
    void blank(const Slice& result, Span outputs);

    // The rest may be called from any thread, for as long as something of it has not finished.

    // Runs `work` as a task on the host. What it throws fails the submission, with that `rank`.
    void run(runtime::JobKind kind, std::int64_t size, std::function<void()> work,
             std::uint64_t rank = 0);
    // The same with `buffers`, on a GPU if it stays there.
    void run_with(const Buffers& buffers, runtime::JobKind kind, std::int64_t size,
                  std::function<void()> work);
    // Makes the tasks that `fill` submits a group inside this one. When they are done, `then` hears
    // whether they succeeded, and may add more here. So stages follow each other without a thread
    // that waits. Either function may throw.
    void nest(const std::function<void(Submission&)>& fill, std::function<void(bool)> then);
    // The submission is not done until the result has been called.
    std::function<void()> hold();
    // The same, until `buffers` have been acquired on a memory node, in their turn.
    void acquire(const Buffers& buffers, unsigned node);
    static void release(const Buffers& buffers, unsigned node);
    // What `action` throws fails the submission.
    void attempt(const std::function<void()>& action, std::uint64_t rank = 0);
    // The failure of the lowest rank is kept, so that it does not depend on the schedule.
    void record(const Failure& failure, std::uint64_t rank);

    // Has starpu_task_wait_for_all wait for it, also while it waits for data and has no task.
    void show_to_starpu();

    // Says that nothing more will be added. `when_done` runs, in any thread, before wait() returns.
    void seal(Callback when_done = {});
    // Seals it after `fill`, even if that throws.
    void fill_and_seal(const std::function<void()>& fill);
    bool done() const { return done_; }
    void wait() const;
    // The same, and then throws its failure.
    void wait_for_success() const;
    // For one that happens to be done, and so was not waited for.
    void throw_failure() const;
    // The first thing that went wrong. Final once done.
    std::optional<Failure> failure() const;

private:
    Submission(const Placement& placement, bool allows_cuda)
        : placement_(placement), allows_cuda_(allows_cuda) {}

    void run_on(bool gpu, runtime::JobKind kind, std::int64_t size, const Buffers& buffers,
                std::function<void()> work, std::uint64_t rank);
    void read_on_host(const runtime::Handle& handle, std::function<void(const void*)> reader);
    void count_finished_task() const;
    void arrive();

    Placement placement_;
    bool allows_cuda_;
    std::atomic<bool> has_tasks_ = false;
    std::atomic<bool> waits_for_data_ = false;
    starpu_task* stand_in_ = nullptr; // which ends when this does
    std::atomic<std::int64_t> pending_ = 1;
    std::vector<runtime::Handle> watched_; // until it is sealed
    Callback when_done_;
    mutable runtime::Causes causes_;
    mutable std::mutex mutex_;
    mutable std::condition_variable finished_;
    std::atomic<bool> done_ = false;
    std::optional<Failure> failure_;
    std::uint64_t failure_rank_ = 0;
};

// Waits for the tasks that `fill` submits, and throws their failure.
void run_tasks(const Placement& placement, const std::function<void(Submission&)>& fill);

} // namespace windrow::engine
