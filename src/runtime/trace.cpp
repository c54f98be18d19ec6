#include "src/runtime/trace.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "codelets/codelet.hpp"
#include "src/runtime/guess.hpp"
#include "src/runtime/profile.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::runtime {

// Where a thread stands in the trace.
struct Following::Thread {
    std::uint32_t trace = 0;
    bool followed = false; // a worker is only in tasks and callbacks
    int caller = nobody;
    int inside = nobody;
    int last = nobody; // the activity that its present work follows
    double since = 0;  // when that work began
};

namespace {

// Less work than this many microseconds counts with the thread's next.
constexpr double least_work = 2;

std::atomic<bool> tracing = false;

bool is_tracing() { return tracing.load(std::memory_order_acquire); }

class Recording {
public:
    static Recording& locked(std::unique_lock<std::mutex>& lock) {
        static std::mutex mutex;
        static Recording instance;
        lock = std::unique_lock(mutex);
        return instance;
    }

    void begin(std::function<void()> on_progress) {
        const std::uint32_t next = number_ + 1;
        *this = {};
        number_ = next;
        on_progress_ = std::move(on_progress);
        schedule.start = thread().since;
    }

    Mark mark_of(int activity) const { return Mark{number_} << 32 | (activity + 1); }
    int activity_of(Mark mark) const {
        return mark >> 32 == number_ ? static_cast<int>(mark & UINT32_MAX) - 1 : nobody;
    }

    Following::Thread& thread() {
        thread_local Following::Thread own;
        if (own.trace != number_) {
            const bool calls = starpu_worker_get_id() < 0;
            own = {number_, calls,  calls ? callers_++ : nobody,
                   nobody,  nobody, starpu_timing_now()};
        }
        return own;
    }

    // The activity that ends what this thread has done so far.
    int work_so_far() {
        Following::Thread& own = thread();
        const double now = starpu_timing_now();
        if (own.inside != nobody) {
            own.last = add({Act::moment, now, now, {own.last}, own.inside});
        } else if (own.followed && now - own.since >= least_work) {
            own.last = add({Act::work,
                            std::exchange(own.since, now),
                            now,
                            {own.last},
                            nobody,
                            own.caller,
                            starpu_worker_get_id()});
        }
        return own.last;
    }

    int join(std::vector<int> activities) {
        const double now = starpu_timing_now();
        return activities.size() == 1 ? activities[0]
                                      : add({Act::moment, now, now, std::move(activities)});
    }

    // It follows this thread's work, and the earlier uses of its handles, as in StarPU.
    int submit(Activity activity, const Buffers& buffers) {
        activity.after = {work_so_far()};
        activity.start = activity.end = starpu_timing_now();
        const auto own = static_cast<int>(schedule.activities.size());
        for (const auto& [handle, mode] : buffers) {
            if ((mode & STARPU_RW) == 0) {
                continue; // scratch
            }
            Uses& uses = uses_of(handle);
            const bool writes = (mode & STARPU_W) != 0;
            activity.accesses.push_back({uses.number, (mode & STARPU_R) != 0, writes});
            activity.after.push_back(writes ? std::exchange(uses.writer, own) : uses.writer);
            if (writes) {
                std::ranges::move(std::exchange(uses.readers, {}),
                                  std::back_inserter(activity.after));
            } else {
                uses.readers.push_back(own);
            }
        }
        std::erase(activity.after, own);
        return add(std::move(activity));
    }

    int kind_of(starpu_task& task, std::uint32_t footprint, bool on_gpus) {
        const bool on_cores = (task.where & STARPU_CPU) != 0;
        const auto [found, is_new] =
            kinds_.try_emplace({task.cl, footprint, on_cores, on_gpus}, schedule.kinds.size());
        if (is_new) {
            schedule.kinds.push_back(
                {task.cl->name,
                 codelets::takes_arguments(*task.cl)
                     ? codelets::label_of(*static_cast<const codelets::Arguments*>(task.cl_arg))
                     : "",
                 on_cores, on_gpus});
        }
        return found->second;
    }

    void report_progress() const {
        if (on_progress_) {
            on_progress_();
        }
    }

    Schedule schedule;

private:
    struct Uses {
        Handle::weak_type owner;
        int number = nobody;
        int writer = nobody;
        std::vector<int> readers = {};
    };

    int add(Activity activity) {
        std::vector<int>& after = activity.after;
        std::erase(after, nobody);
        std::ranges::sort(after);
        after.erase(std::unique(after.begin(), after.end()), after.end());
        schedule.activities.push_back(std::move(activity));
        return static_cast<int>(schedule.activities.size()) - 1;
    }

    // A new handle may have the address of one that is gone.
    Uses& uses_of(const Handle& handle) {
        Uses& uses = uses_[handle.get()];
        if (uses.number == nobody || (uses.owner.expired() && handle.use_count() > 0)) {
            uses = {handle, static_cast<int>(schedule.handles.size())};
            schedule.handles.push_back(
                {static_cast<std::int64_t>(starpu_data_get_size(handle.get())),
                 starpu_data_get_home_node(handle.get()) == STARPU_MAIN_RAM,
                 valid_on_gpu(handle.get())});
        }
        return uses;
    }

    std::uint32_t number_ = 0;
    int callers_ = 0;
    std::function<void()> on_progress_;
    std::unordered_map<starpu_data_handle_t, Uses> uses_;
    std::map<std::tuple<const starpu_codelet*, std::uint32_t, bool, bool>, int> kinds_;
};

// Calls `use` with the recording, under its lock, if a trace is on.
template <class Use> void record(const Use& use) {
    if (is_tracing()) {
        std::unique_lock<std::mutex> lock;
        use(Recording::locked(lock));
    }
}

// Returns where the thread stood.
std::unique_ptr<Following::Thread> follow(Recording& trace, int last, int inside) {
    trace.work_so_far();
    Following::Thread& own = trace.thread();
    auto before = std::make_unique<Following::Thread>(own);
    own = {own.trace, true, own.caller, std::max(inside, own.inside), last, starpu_timing_now()};
    return before;
}

} // namespace

Trace::Trace(Transfers transfers, std::function<void()> on_progress) {
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    if (transfers == Transfers::timed) {
        transfers_.emplace();
    }
    std::unique_lock<std::mutex> lock;
    Recording::locked(lock).begin(std::move(on_progress));
    tracing = true;
}

Trace::~Trace() { tracing = false; }

Schedule Trace::finish() {
    record([](Recording& trace) {
        trace.work_so_far();
        trace.schedule.end = starpu_timing_now();
    });
    starpu_task_wait_for_all(); // a job's result is there before its callback has run
    Schedule all;
    record([&](Recording& trace) {
        all = std::move(trace.schedule);
        trace.begin({});
        tracing = false;
    });
    all.policy = running_policy();
    all.workers = traced_workers();
    all.transfers = take_transfers();
    transfers_.reset();
    return all;
}

void trace_submission(starpu_task& task, const Buffers& buffers, bool on_gpus, std::int64_t rows) {
    if (!is_tracing()) {
        return;
    }
    Activity activity{.act = Act::task,
                      .rows = rows,
                      .priority = task.priority,
                      .guess = codelets::effort_to_read(0)};
    std::uint32_t footprint = codelets::size_class(rows);
    if (const std::optional<Guess> guess = guess_for(task)) {
        activity.rows = codelets::rows_read(*static_cast<const codelets::Arguments*>(task.cl_arg));
        activity.guess = guess->effort;
        footprint = guess->footprint;
    }
    record([&](Recording& trace) {
        activity.kind = trace.kind_of(task, footprint, on_gpus);
        task.tag_id = trace.mark_of(trace.submit(std::move(activity), buffers)); // not `use_tag`
    });
}

Mark trace_fetch(const Handle& handle, starpu_data_access_mode mode) {
    Mark mark = 0;
    record([&](Recording& trace) {
        mark = trace.mark_of(trace.submit({Act::fetch}, {{handle, mode}}));
    });
    return mark;
}

void Causes::add() {
    record([&](Recording& trace) { marks_.push_back(trace.mark_of(trace.work_so_far())); });
}

Mark Causes::joined() {
    Mark all = 0;
    record([&](Recording& trace) {
        std::vector<int> activities(marks_.size());
        std::ranges::transform(marks_, activities.begin(),
                               [&](Mark mark) { return trace.activity_of(mark); });
        marks_ = {all = trace.mark_of(trace.join(std::move(activities)))};
    });
    return all;
}

Following::Following(Mark cause) {
    record([&](Recording& trace) { before_ = follow(trace, trace.activity_of(cause), nobody); });
}

Following::Following(InTask /*current*/) {
    record([&](Recording& trace) {
        before_ = follow(trace, nobody, trace.activity_of(starpu_task_get_current()->tag_id));
    });
}

Following::Following(InCallback /*current*/) {
    record([&](Recording& trace) {
        starpu_task& task = *starpu_task_get_current();
        const int own = trace.activity_of(task.tag_id);
        if (own != nobody) {
            read_profile(task, trace.schedule.activities[own]);
        }
        before_ = follow(trace, own, nobody);
        trace.report_progress();
    });
}

Following::~Following() {
    record([&](Recording& trace) {
        if (before_) {
            before_->since = starpu_timing_now();
            trace.thread() = *before_;
        }
    });
}

Waiting::Waiting(Causes* awaited) : awaited_(awaited) {
    record([](Recording& trace) { trace.work_so_far(); });
}

Waiting::Waiting(const Handle& handle, starpu_data_access_mode mode)
    : fetch_(trace_fetch(handle, mode)) {}

Waiting::~Waiting() {
    const Mark awaited = awaited_ != nullptr ? awaited_->joined() : fetch_;
    record([&](Recording& trace) {
        Following::Thread& own = trace.thread();
        if (const int cause = trace.activity_of(awaited); cause != nobody) {
            own.last = trace.join({own.last, cause});
        }
        own.since = starpu_timing_now();
        trace.report_progress();
    });
}

} // namespace windrow::runtime
