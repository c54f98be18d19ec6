#include "src/runtime/policy.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <span>
#include <thread>
#include <utility>

#include "codelets/environment.hpp"
#include "src/runtime/pricing.hpp"
#include "src/runtime/sync.hpp"

namespace windrow::runtime {
namespace {

using namespace std::chrono_literals;

// StarPU does not tell a policy when it needs a worker for something other than a task, so no sleep
// is long. A GPU's worker also drives copies and watches kernels, so it naps only after a lull.
constexpr auto long_sleep = 20ms;
constexpr auto nap = 1ms;
constexpr double gpu_lull = 0.1;
// How long a GPU's worker, which spins, stays away from the lock when nothing has changed.
constexpr double gpu_pause = 20e-6;

// While a worker is in the policy, others that need to look at it wait, unless it is relaxed. The
// holder of the policy's lock may be one of those, so a worker relaxes before it asks for that.
class RelaxedLock : public std::unique_lock<Mutex> {
public:
    explicit RelaxedLock(Mutex& mutex) : unique_lock(mutex, std::defer_lock) {
        starpu_worker_relax_on();
        lock();
    }
    ~RelaxedLock() {
        if (owns_lock()) {
            unlock();
        }
        starpu_worker_relax_off();
    }
    RelaxedLock(const RelaxedLock&) = delete;
    RelaxedLock& operator=(const RelaxedLock&) = delete;
};

class Scheduler {
public:
    void change_workers(std::span<const int> workers, bool join) {
        const RelaxedLock lock(mutex_);
        for (const int worker : workers) {
            if (starpu_worker_is_combined_worker(worker) != 0) {
                continue;
            }
            const int device = device_of(worker);
            members_.resize(std::max<std::size_t>(members_.size(), device + 1));
            std::erase(members_[device], worker);
            members_[device].insert(members_[device].end(), join ? 1 : 0, worker);
            dispatcher_.set_workers(device, static_cast<int>(members_[device].size()));
            for (starpu_task* const held : std::exchange(lanes_.at(worker).coming, {})) {
                dispatcher_.finish(device, held, seconds_now());
                dispatcher_.add(price(held, members_), seconds_now());
            }
        }
    }

    void push(starpu_task* task) {
        const bool for_any_core = task->cl->can_execute == nullptr && task->workerids_len == 0;
        starpu_push_task_end(task);
        RelaxedLock lock(mutex_);
        Ticket ticket = price(task, members_);
        const bool for_cores = ticket.bound.value_or(cores_device) == cores_device;
        dispatcher_.add(std::move(ticket), last_activity_ = seconds_now());
        lock.unlock();
        ++changes_; // any sooner, and a GPU's worker would find the lock taken and go to sleep
        gpus_.notify_all();
        if (for_cores) {
            for_any_core ? cores_.notify_one() : cores_.notify_all();
        }
    }

    starpu_task* pop(int worker, unsigned context) {
        // StarPU does not say when it removes a worker, and lets it ask until it gets nothing.
        if (starpu_sched_ctx_contains_worker(worker, context) == 0) {
            change_workers({&worker, 1}, false);
            wake_all(false);
            return nullptr;
        }
        const int device = device_of(worker);
        starpu_task* const task =
            device == cores_device ? pop_for_core(worker) : pop_for_gpu(worker, device);
        if (unsigned choice = 0; task != nullptr) {
            can_run(worker, task, &choice);
            starpu_task_set_implementation(task, choice);
        }
        return task;
    }

    void finish(starpu_task* task) {
        if (const int worker = starpu_worker_get_id(); worker >= 0) {
            const RelaxedLock lock(mutex_);
            if (const int device = device_of(worker); device < std::ssize(members_)) {
                dispatcher_.finish(device, task, last_activity_ = seconds_now());
                ++changes_;
            }
        }
    }

    void wake_all(bool for_good) {
        const RelaxedLock lock(mutex_);
        roused_ |= for_good;
        last_activity_ = seconds_now();
        cores_.notify_all();
        gpus_.notify_all();
    }

private:
    // What a GPU's worker keeps from one call to the next.
    struct Lane {
        std::vector<starpu_task*> coming; // whose data is on its way
        std::uint64_t changes_seen = 0;
        double last_look = 0;
    };

    starpu_task* take(int worker, int device, bool ahead = false) {
        const auto filter = [worker](void* ready) {
            return can_run(worker, static_cast<starpu_task*>(ready));
        };
        return static_cast<starpu_task*>(dispatcher_.take(device, seconds_now(), filter, ahead));
    }

    // Another context's policy cannot wake a worker that sleeps here.
    static bool serves_other_contexts(int worker) {
        unsigned* contexts = nullptr;
        const unsigned count = starpu_worker_get_sched_ctx_list(worker, &contexts);
        std::free(contexts);
        return count > 1;
    }

    starpu_task* pop_for_core(int worker) {
        RelaxedLock lock(mutex_);
        thread_local int misses = 0; // since its last task from any context with this policy
        starpu_task* task = take(worker, cores_device);
        if (task == nullptr && !roused_) {
            // StarPU asks a worker's contexts in turn, and the others may have tasks.
            const bool shared = serves_other_contexts(worker);
            if (shared && ++misses <= STARPU_NMAX_SCHED_CTXS) {
                return nullptr;
            }
            cores_.wait_for(lock,
                            shared || dispatcher_.has_waiting(cores_device) ? nap : long_sleep);
            task = take(worker, cores_device);
        }
        misses = task != nullptr ? 0 : std::min(misses, STARPU_NMAX_SCHED_CTXS);
        if (task != nullptr && dispatcher_.has_waiting(cores_device)) {
            cores_.notify_one(); // it may have passed while there were fewer
        }
        return task;
    }

    // StarPU starts a task's transfers only when those of the one before have ended, which leaves
    // the link idle in between. So a worker holds some more tasks, and has those fetched meanwhile.
    starpu_task* pop_for_gpu(int worker, int device) {
        Lane& lane = lanes_.at(worker);
        const double now = seconds_now();
        if (lane.changes_seen == changes_ && now - lane.last_look < gpu_pause) {
            return nullptr;
        }
        RelaxedLock lock(mutex_);
        constexpr std::size_t tasks_ahead = 2;
        while (lane.coming.size() <= tasks_ahead) {
            starpu_task* const next = take(worker, device, !lane.coming.empty());
            if (next == nullptr) {
                break;
            }
            lane.coming.push_back(next);
        }
        if (lane.coming.empty()) {
            lane = {{}, changes_, now};
            if (!roused_ && now - last_activity_ > gpu_lull) {
                gpus_.wait_for(lock, nap);
            }
            return nullptr;
        }
        const std::vector<starpu_task*> held = lane.coming;
        lane = {{held.begin() + 1, held.end()}};
        lock.unlock();
        for (starpu_task* const task : held) {
            if (held.size() > 1 && task->prefetched == 0 && starpu_get_prefetch_flag() != 0) {
                starpu_prefetch_task_input_on_node(task, device);
            }
        }
        return held.front();
    }

    Mutex mutex_;
    std::vector<std::vector<int>> members_{1}; // by device
    Dispatcher dispatcher_;
    std::array<Lane, STARPU_NMAXWORKERS> lanes_;
    std::atomic<std::uint64_t> changes_ = 1;
    Condition cores_;
    Condition gpus_;
    double last_activity_ = seconds_now();
    bool roused_ = false;
};

// Holds a context's scheduler. StarPU deletes a context without waiting for workers that were
// removed from it, so those may still be in the policy, or arrive afterwards.
class Slot {
public:
    static Slot& of(unsigned context) {
        static std::array<Slot, STARPU_NMAX_SCHED_CTXS + 1> slots; // the last id is a deleted one's
        return slots.at(context);
    }

    void open() {
        const codelets::StandardEnvironment standard;
        scheduler_ = new Scheduler;
    }

    void close() {
        const Scheduler* const closed = scheduler_.exchange(nullptr);
        while (visitors_ != 0) {
            std::this_thread::yield();
        }
        delete closed;
    }

    // Does nothing once it is closed.
    template <class Visitor> void visit(const Visitor& visitor) {
        const codelets::StandardEnvironment standard;
        ++visitors_;
        if (Scheduler* const scheduler = scheduler_) {
            visitor(*scheduler);
        }
        --visitors_;
    }

private:
    std::atomic<Scheduler*> scheduler_ = nullptr;
    std::atomic<int> visitors_ = 0;
};

template <bool join> void change_workers(unsigned context, int* workers, unsigned count) {
    Slot::of(context).visit([&](Scheduler& own) { own.change_workers({workers, count}, join); });
}

// Fields are assigned by name, since they differ between StarPU's versions.
starpu_sched_policy make_policy() {
    starpu_sched_policy policy{};
    policy.policy_name = "windrow";
    policy.policy_description =
        "workers pull tasks as fast as data reaches them, and data on a GPU stays there";
    policy.worker_type = STARPU_WORKER_LIST;
    policy.init_sched = [](unsigned context) {
        Slot::of(context).open();
        starpu_sched_ctx_set_min_priority(context, INT_MIN);
        starpu_sched_ctx_set_max_priority(context, INT_MAX);
    };
    policy.deinit_sched = [](unsigned context) { Slot::of(context).close(); };
    policy.add_workers = change_workers<true>;
    policy.remove_workers = change_workers<false>;
    policy.push_task = [](starpu_task* task) {
        Slot::of(task->sched_ctx).visit([&](Scheduler& own) { own.push(task); });
        return 0;
    };
    // A task for one named worker bypasses push_task.
    policy.push_task_notify = [](starpu_task* /*task*/, int /*worker*/, int /*model's worker*/,
                                 unsigned context) {
        Slot::of(context).visit([](Scheduler& own) { own.wake_all(false); });
    };
    policy.pop_task = [](unsigned context) {
        starpu_task* task = nullptr;
        Slot::of(context).visit([&](Scheduler& own) {
            task = own.pop(static_cast<int>(starpu_worker_get_id_check()), context);
        });
        return task;
    };
    policy.post_exec_hook = [](starpu_task* task, unsigned context) {
        Slot::of(context).visit([&](Scheduler& own) { own.finish(task); });
    };
    return policy;
}

} // namespace

starpu_sched_policy& windrow_policy() {
    static starpu_sched_policy policy = make_policy();
    return policy;
}

void rouse_workers() {
    Slot::of(0).visit([](Scheduler& own) { own.wake_all(true); });
}

} // namespace windrow::runtime
