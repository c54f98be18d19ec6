#include "src/runtime/policy.hpp"

#include <array>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <map>
#include <mutex>

#include "src/runtime/handle.hpp"

namespace windrow::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// StarPU does not tell a policy when it needs a worker for something other than a task, so no sleep
// is long. A GPU's worker also drives copies and watches kernels, so it naps only after a lull.
constexpr auto core_sleep = 20ms;
constexpr auto gpu_nap = 1ms;
constexpr auto gpu_lull = 100ms;

// The GPU's memory node that holds most of what `task` reads, or else STARPU_MAIN_RAM.
unsigned home_of(starpu_task* task, unsigned context) {
    std::array<std::size_t, STARPU_MAXNODES> bytes_on{};
    std::size_t total = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); ++i) {
        if ((STARPU_TASK_GET_MODE(task, i) & STARPU_R) == 0) {
            continue;
        }
        starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(task, i);
        total += starpu_data_get_size(handle);
        for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
            bytes_on.at(node) +=
                is_gpu(node) && valid_on(handle, node) ? starpu_data_get_size(handle) : 0;
        }
    }
    for (unsigned worker = 0; worker < starpu_worker_get_count(); ++worker) {
        const unsigned node = starpu_worker_get_memory_node(worker);
        if (2 * bytes_on.at(node) > total &&
            starpu_sched_ctx_contains_worker(static_cast<int>(worker), context) != 0 &&
            starpu_worker_can_execute_task_first_impl(worker, task, nullptr) != 0) {
            return node;
        }
    }
    return STARPU_MAIN_RAM;
}

class Scheduler {
public:
    static Scheduler& of(unsigned context) {
        return *static_cast<Scheduler*>(starpu_sched_ctx_get_policy_data(context));
    }

    void push(starpu_task* task) {
        const unsigned home =
            starpu_cuda_worker_get_count() > 0 ? home_of(task, task->sched_ctx) : STARPU_MAIN_RAM;
        const bool for_cores = home == STARPU_MAIN_RAM && (task->where & STARPU_CPU) != 0;
        starpu_push_task_end(task);
        {
            const std::lock_guard lock(mutex_);
            queues_.at(home).emplace(task->priority, task);
            last_activity_ = Clock::now();
        }
        gpus_.notify_all();
        if (for_cores) {
            cores_.notify_one();
        }
    }

    starpu_task* pop(unsigned worker) {
        const unsigned node = starpu_worker_get_memory_node(worker);
        const Relaxed relaxed;
        std::unique_lock lock(mutex_);
        starpu_task* task = take(worker, node);
        if (task == nullptr && !roused_) {
            if (!is_gpu(node)) {
                cores_.wait_for(lock, core_sleep);
            } else if (on_gpus_ == 0 && Clock::now() - last_activity_ > gpu_lull) {
                gpus_.wait_for(lock, gpu_nap);
            }
            task = take(worker, node);
        }
        return task;
    }

    // Counts the tasks that are running on GPUs.
    void note_gpu_task(int change) {
        if (const int worker = starpu_worker_get_id();
            worker >= 0 && starpu_worker_get_type(worker) == STARPU_CUDA_WORKER) {
            const std::lock_guard lock(mutex_);
            on_gpus_ = std::max(on_gpus_ + change, 0); // tasks without code only finish
            last_activity_ = Clock::now();
        }
    }

    void wake_all(bool for_good) {
        const std::lock_guard lock(mutex_);
        roused_ |= for_good;
        cores_.notify_all();
        gpus_.notify_all();
    }

private:
    // While a worker is in the policy, others that need to look at it wait, unless it is relaxed.
    struct Relaxed {
        Relaxed() { starpu_worker_relax_on(); }
        ~Relaxed() { starpu_worker_relax_off(); }
        Relaxed(const Relaxed&) = delete;
        Relaxed& operator=(const Relaxed&) = delete;
    };

    starpu_task* take(unsigned worker, unsigned node) {
        for (const unsigned home : {node, unsigned{STARPU_MAIN_RAM}}) {
            Queue& queue = queues_.at(home);
            for (auto entry = queue.begin(); entry != queue.end(); ++entry) {
                if (unsigned choice = 0; starpu_worker_can_execute_task_first_impl(
                                             worker, entry->second, &choice) != 0) {
                    starpu_task_set_implementation(entry->second, choice);
                    return queue.extract(entry).mapped();
                }
            }
        }
        return nullptr;
    }

    using Queue = std::multimap<int, starpu_task*, std::greater<>>; // by priority

    std::mutex mutex_; // never held while waiting for anything else
    std::array<Queue, STARPU_MAXNODES> queues_;
    std::condition_variable cores_;
    std::condition_variable gpus_;
    Clock::time_point last_activity_ = Clock::now();
    int on_gpus_ = 0;
    bool roused_ = false;
};

// Fields are assigned by name, since they differ between StarPU's versions.
starpu_sched_policy make_policy() {
    starpu_sched_policy policy{};
    policy.policy_name = "windrow";
    policy.policy_description =
        "workers pull tasks, data on a GPU stays there, and idle workers sleep";
    policy.worker_type = STARPU_WORKER_LIST;
    policy.init_sched = [](unsigned context) {
        starpu_sched_ctx_set_policy_data(context, new Scheduler);
        starpu_sched_ctx_set_min_priority(context, INT_MIN);
        starpu_sched_ctx_set_max_priority(context, INT_MAX);
    };
    policy.deinit_sched = [](unsigned context) { delete &Scheduler::of(context); };
    policy.push_task = [](starpu_task* task) {
        Scheduler::of(task->sched_ctx).push(task);
        return 0;
    };
    // A task for one named worker bypasses push_task.
    policy.push_task_notify = [](starpu_task* /*task*/, int /*worker*/, int /*model's worker*/,
                                 unsigned context) { Scheduler::of(context).wake_all(false); };
    policy.pop_task = [](unsigned context) {
        return Scheduler::of(context).pop(starpu_worker_get_id_check());
    };
    policy.pre_exec_hook = [](starpu_task* /*task*/, unsigned context) {
        Scheduler::of(context).note_gpu_task(1);
    };
    policy.post_exec_hook = [](starpu_task* /*task*/, unsigned context) {
        Scheduler::of(context).note_gpu_task(-1);
    };
    return policy;
}

} // namespace

starpu_sched_policy& windrow_policy() {
    static starpu_sched_policy policy = make_policy();
    return policy;
}

void rouse_workers() {
    if (starpu_sched_ctx_get_sched_policy(0)->pop_task == windrow_policy().pop_task) {
        Scheduler::of(0).wake_all(true);
    }
}

} // namespace windrow::runtime
