// windrow-sim: runs one recorded task graph under SimGrid, for `windrow sweep --machine`.
#include <unistd.h>

#include <cstring>
#include <utility>

#include "src/core/wire.hpp"
#include "src/lab/sweep/channel.hpp"
#include "src/runtime/policies.hpp"
#include "src/runtime/policy.hpp"
#include "src/sim/player.hpp"

namespace windrow::sim {
namespace {

// A real worker that gets no task asks again at once. A simulated one waits to be woken, which
// StarPU's own policies see to.
starpu_sched_policy polling(starpu_sched_policy policy) {
    policy.pop_task = [](unsigned context) {
        starpu_task* const task = runtime::windrow_policy().pop_task(context);
        if (task == nullptr) {
            starpu_sleep(5e-6F);
            starpu_wake_worker_no_relax(starpu_worker_get_id());
        }
        return task;
    };
    return policy;
}

// Another library's may rely on that.
starpu_sched_policy waking(starpu_sched_policy policy) {
    static const auto push = policy.push_task;
    policy.push_task = [](starpu_task* task) {
        const int status = push(task);
        for (int worker = 0; std::cmp_less(worker, starpu_worker_get_count()); ++worker) {
            starpu_wake_worker_relax_light(worker);
        }
        return status;
    };
    return policy;
}

void start_starpu(const std::string& policy_name) {
    static starpu_sched_policy policy = runtime::policy_named(policy_name);
    if (policy.pop_task == runtime::windrow_policy().pop_task) {
        policy = polling(policy);
    } else if (std::getenv("STARPU_SCHED_LIB") != nullptr) {
        policy = waking(policy);
    }
    starpu_conf conf{};
    starpu_conf_init(&conf);
    conf.sched_policy = &policy;
    conf.catch_signals = 0;
    if (const int error = starpu_init(&conf); error != 0) {
        throw Failure(Cause::system, "the simulated StarPU did not start: {}",
                      std::strerror(-error));
    }
    starpu_do_schedule();
}

} // namespace
} // namespace windrow::sim

// StarPU's own main() loads the platform, and runs this one as an actor.
extern "C" __attribute__((visibility("default"))) int starpu_main(int /*argc*/, char** /*argv*/) {
    using namespace windrow;
    lab::sweep::Channel channel(File(STDIN_FILENO, "the socket to windrow"));
    channel.reply([&] {
        const auto recording = unpacked<lab::simulation::Recording>(channel.receive().body);
        sim::start_starpu(recording.policy);
        return packed(sim::play(recording, [&] { channel.beat(); }));
    });
    _exit(0); // nothing is left to save
}
