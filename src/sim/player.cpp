#include "src/sim/player.hpp"

#include <deque>
#include <map>
#include <span>

#include "src/core/failure.hpp"
#include "src/runtime/guess.hpp"
#include "src/runtime/sync.hpp"
#include "src/sim/transfers.hpp"

namespace windrow::sim {
namespace {

using runtime::Act;
using runtime::Activity;
using runtime::nobody;

class Player;

struct Node {
    Player* player;
    Activity* activity;
    codelets::Effort seconds;
    bool is_aggregation = false;
    bool counts = true;   // it ended before the recorded run did
    double into_task = 0; // of a moment inside one, in seconds
    int unmet = 0;        // of those that it follows
    std::vector<Node*> next = {};
    std::vector<Node*> moments = {}; // inside it
};

Node& node_of(const starpu_task& task) { return *static_cast<Node*>(task.cl_arg); }

starpu_data_access_mode mode_of(const runtime::Access& access) {
    return !access.writes ? STARPU_R : access.reads ? STARPU_RW : STARPU_W;
}

// Its model knows each task's time exactly, and is also what makes the task take that time.
struct Codelet {
    starpu_perfmodel model{};
    starpu_codelet codelet{};

    explicit Codelet(const runtime::TaskKind& kind) {
        const starpu_cpu_func_t never_called = [](void** /*buffers*/, void* /*node*/) {};
        model.type = STARPU_PER_ARCH;
        model.symbol = kind.codelet.c_str();
        model.footprint = [](starpu_task* task) -> std::uint32_t {
            return node_of(*task).activity->kind;
        };
        model.arch_cost_function = [](starpu_task* task, starpu_perfmodel_arch* arch,
                                      unsigned /*implementation*/) {
            const codelets::Effort seconds = node_of(*task).seconds;
            const bool on_gpu = arch->devices[0].type == STARPU_CUDA_WORKER;
            return std::max((on_gpu ? seconds.on_gpu : seconds.on_core) * 1e6, 0.1);
        };
        codelet.name = kind.codelet.c_str();
        codelet.model = &model;
        codelet.cpu_funcs[0] = kind.on_cores ? never_called : nullptr;
        codelet.cuda_funcs[0] = kind.on_gpus ? never_called : nullptr;
        codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
        codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    }
};

// Actors take turns in one thread, and give way only inside StarPU, so little here needs the lock.
class Player {
public:
    Player(const lab::simulation::Recording& recording, std::deque<Codelet>& codelets)
        : schedule_(recording.schedule), codelets_(codelets) {
        for (const runtime::TaskKind& kind : std::span(schedule_.kinds).subspan(codelets.size())) {
            codelets_.emplace_back(kind);
        }
        register_handles();
        for (Activity& activity : schedule_.activities) {
            Node& node =
                nodes_.emplace_back(Node{this, &activity, recording.durations[nodes_.size()]});
            node.is_aggregation = activity.ran() && !schedule_.kinds[activity.kind].label.empty();
            node.counts = activity.end <= schedule_.end;
            for (const int earlier : activity.after) {
                nodes_[earlier].next.push_back(&node);
                ++node.unmet;
            }
            if (activity.inside != nobody && schedule_.activities[activity.inside].ran()) {
                Node& task = nodes_[activity.inside];
                node.into_task =
                    std::min((activity.start - task.activity->start) * 1e-6, task.seconds.on_core);
                task.moments.push_back(&node);
                ++node.unmet;
            }
        }
    }

    void play(const std::function<void()>& on_progress) {
        schedule_.end = schedule_.start = starpu_timing_now();
        for (Node& node : nodes_) {
            if (node.unmet == 0) {
                tell(0, node, &Player::start);
            }
        }
        while (ended_ < nodes_.size()) {
            const Event event = next_event();
            (this->*event.action)(*event.node);
            on_progress();
        }
    }

    const runtime::Schedule& schedule() const { return schedule_; }

private:
    using Action = void (Player::*)(Node&);

    struct Event {
        Node* node;
        Action action;
    };

    struct Data {
        starpu_data_handle_t handle = nullptr;
        int uses = 0;
    };

    // No byte is ever touched, so any address will do.
    void register_handles() {
        handles_.resize(schedule_.handles.size());
        for (const Activity& activity : schedule_.activities) {
            for (const runtime::Access& access : activity.accesses) {
                if (Data& data = handles_[access.handle]; data.uses++ == 0) {
                    const runtime::TracedHandle& traced = schedule_.handles[access.handle];
                    const bool at_home = traced.at_home || access.reads;
                    starpu_variable_data_register(&data.handle, at_home ? STARPU_MAIN_RAM : -1,
                                                  at_home ? reinterpret_cast<std::uintptr_t>(this)
                                                          : 0,
                                                  std::max<std::int64_t>(traced.bytes, 1));
                }
            }
        }
    }

    // From any actor.
    void tell(double delay, Node& node, Action action) {
        const std::lock_guard lock(mutex_);
        events_.emplace(runtime::seconds_now() + delay, Event{&node, action});
        told_.notify_one();
    }

    Event next_event() {
        constexpr double instant = 1e-8;
        std::unique_lock lock(mutex_);
        for (;;) {
            const double left =
                events_.empty() ? 1 : events_.begin()->first - runtime::seconds_now();
            if (left < instant) {
                return events_.extract(events_.begin()).mapped();
            }
            told_.wait_for(lock, std::chrono::duration<double>(left));
        }
    }

    void meet(Node& node) {
        if (--node.unmet == 0) {
            start(node);
        }
    }

    void start(Node& node) {
        Activity& activity = *node.activity;
        activity.start = starpu_timing_now();
        if (activity.ran()) {
            submit(node);
        } else if (activity.act == Act::fetch && !activity.accesses.empty()) {
            fetch(node);
        } else {
            activity.worker = nobody; // a callback's work delays what follows, and occupies nobody
            tell(node.seconds.on_core, node, &Player::end);
        }
    }

    void submit(Node& node) {
        const Activity& activity = *node.activity;
        starpu_task* const task = starpu_task_create();
        task->cl = &codelets_[activity.kind].codelet;
        task->cl_arg = &node;
        task->priority = std::clamp(activity.priority, starpu_sched_get_min_priority(),
                                    starpu_sched_get_max_priority());
        const std::size_t count = activity.accesses.size();
        task->dyn_handles =
            static_cast<starpu_data_handle_t*>(std::calloc(count + 1, sizeof(void*)));
        task->dyn_modes = static_cast<starpu_data_access_mode*>(
            std::calloc(count + 1, sizeof(starpu_data_access_mode)));
        for (const runtime::Access& access : activity.accesses) {
            task->dyn_handles[task->nbuffers] = handles_[access.handle].handle;
            task->dyn_modes[task->nbuffers++] = mode_of(access);
        }
        task->prologue_callback_pop_arg = &node;
        task->prologue_callback_pop_func = [](void* taken) {
            const Node& own = *static_cast<Node*>(taken);
            for (Node* const moment : own.moments) {
                own.player->tell(moment->into_task, *moment, &Player::meet);
            }
        };
        task->callback_func = [](void* /*nothing*/) {
            starpu_task& done = *starpu_task_get_current();
            Node& own = node_of(done);
            runtime::read_profile(done, *own.activity);
            own.player->tell(0, own, &Player::end);
        };
        if (starpu_task_submit(task) != 0) {
            throw Failure(Cause::system, "no worker can run {}", task->cl->name);
        }
    }

    void fetch(Node& node) {
        const runtime::Access& access = node.activity->accesses.front();
        starpu_data_acquire_cb(
            handles_[access.handle].handle, mode_of(access),
            [](void* fetched) {
                Node& own = *static_cast<Node*>(fetched);
                starpu_data_release(
                    own.player->handles_[own.activity->accesses.front().handle].handle);
                own.player->tell(0, own, &Player::end);
            },
            &node);
    }

    void end(Node& node) {
        ++ended_;
        Activity& activity = *node.activity;
        activity.end = activity.ran() ? activity.end : starpu_timing_now();
        schedule_.end = node.counts ? starpu_timing_now() : schedule_.end;
        for (Node* const next : node.next) {
            meet(*next);
        }
        for (const runtime::Access& access : activity.accesses) {
            if (Data& data = handles_[access.handle]; --data.uses == 0) {
                starpu_data_invalidate_submit(data.handle); // which frees its room on the GPUs
            }
        }
    }

    runtime::Schedule schedule_;
    std::deque<Codelet>& codelets_;
    std::vector<Data> handles_;
    std::deque<Node> nodes_;
    std::size_t ended_ = 0;
    runtime::Mutex mutex_;
    runtime::Condition told_;
    std::multimap<double, Event> events_; // by the time at which each is due
};

} // namespace

lab::simulation::Replayed play(const lab::simulation::Recording& recording,
                               const std::function<void()>& on_progress) {
    starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
    // The first run is a warm-up, in which a policy may learn. StarPU keeps pointers into both.
    static std::deque<Codelet> codelets;
    static std::deque<Player> players;
    for (int run = 0; run < 2; ++run) {
        runtime::take_traffic();
        transfers().clear();
        players.emplace_back(recording, codelets).play(on_progress);
    }
    runtime::Schedule schedule = players.back().schedule();
    schedule.policy = recording.policy;
    schedule.workers = runtime::traced_workers();
    schedule.transfers = transfers();
    return {schedule, runtime::take_traffic()};
}

} // namespace windrow::sim

namespace windrow::runtime {

std::optional<Guess> guess_for(starpu_task& task) {
    const sim::Node& node = sim::node_of(task);
    return node.is_aggregation ? std::optional(Guess{0, node.activity->guess}) : std::nullopt;
}

} // namespace windrow::runtime
