// A group of tasks that is waited for as one, without waiting for anyone else's.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "src/engine/task.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::engine {

// What aggregation tasks did. Times need StarPU's profiling to be on.
struct Tally {
    std::atomic<std::int64_t> cpu_tasks = 0;
    std::atomic<std::int64_t> cuda_tasks = 0;
    std::atomic<std::int64_t> predicted_tasks = 0; // placed with a calibrated performance model
    std::atomic<std::int64_t> nanoseconds = 0;

    bool all_predicted() const { return predicted_tasks == cpu_tasks + cuda_tasks; }
};

// Where and how tasks run.
struct Placement {
    runtime::Device device = runtime::Device::automatic;
    std::optional<unsigned> context; // a scheduling context; default: the current one
    int priority = STARPU_DEFAULT_PRIO;
    Tally* tally = nullptr;
    // A task that finds any of its input on a GPU runs on one, whatever the policy would prefer.
    bool stay_on_gpu = false;

    // True when a CUDA worker might get a task.
    bool allows_cuda() const;
    bool has_worker(starpu_worker_archtype type) const;
};

class Submission final : public std::enable_shared_from_this<Submission>,
                         private codelets::FailureSink {
public:
    using Callback = std::function<void(const Submission&)>;

    static std::shared_ptr<Submission> make(const Placement& placement);

    const Placement& placement() const { return placement_; }
    bool allows_cuda() const { return allows_cuda_; }

    void submit(const Task& task);
    bool has_tasks() const { return has_tasks_; }
    void fail(const char* reason) noexcept override;
    bool spoilt() const noexcept override;
    // Brings `handle` to host memory once its writers are done.
    void fetch(const runtime::Handle& handle);
    // Fails the submission if the `mishaps` of a task over `ranges` report any.
    void watch(const runtime::Handle& mishaps, const ops::RowRanges& ranges,
               const std::string& name);
    // Makes `results` missing after all, if a task so far has failed or met an expression's fault.
    // A row with a fault counts as missing, so any window that holds it is wrong.
    void withdraw_if_spoilt(const std::vector<Slice>& results);

    struct ThreadWork {
        unsigned node = STARPU_MAIN_RAM;
        std::function<void()> work; // may block
        // Unsealed tasks that write the same results. The work is then done only if they fail.
        std::shared_ptr<Submission> shortcut;
        std::function<void()> before_release;
    };
    // Acquires `buffers` on the job's memory node, in their turn, and releases them after its work.
    void run_in_thread(Buffers buffers, ThreadWork job);

    // Says that nothing more will be added. `when_done` runs, in any thread, before wait() returns.
    void seal(Callback when_done = {});
    // Seals it after `fill`, even if that throws.
    void fill_and_seal(const std::function<void()>& fill);
    bool done() const { return done_; }
    void wait() const;
    // The first thing that went wrong. Final once done.
    std::optional<Failure> failure() const;

private:
    explicit Submission(const Placement& placement)
        : placement_(placement), allows_cuda_(placement.allows_cuda()) {}

    void record(const Failure& failure, std::uint64_t rank);
    void read_on_host(const runtime::Handle& handle, std::function<void(const void*)> reader);
    void count_finished_task() const;
    void arrive();

    Placement placement_;
    bool allows_cuda_;
    bool has_tasks_ = false;
    std::atomic<std::int64_t> pending_ = 1;
    std::vector<runtime::Handle> watched_; // until it is sealed
    Callback when_done_;
    mutable std::mutex mutex_;
    mutable std::condition_variable finished_;
    std::atomic<bool> done_ = false;
    std::optional<Failure> failure_;
    std::uint64_t failure_rank_ = 0;
};

} // namespace windrow::engine
