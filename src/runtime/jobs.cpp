#include "src/runtime/jobs.hpp"

#include <array>

#include "codelets/codelet.hpp"
#include "codelets/effort.hpp"
#include "codelets/environment.hpp"
#include "src/core/failure.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::runtime {
namespace {

struct Job {
    std::function<void()> work;
    std::function<void()> done;
    std::int64_t size;
};

void run(void** /*buffers*/, void* job) {
    const codelets::StandardEnvironment standard;
    const Following following(Following::InTask{});
    static_cast<Job*>(job)->work();
}

std::uint32_t footprint(starpu_task* task) {
    return codelets::size_class(static_cast<Job*>(task->cl_arg)->size);
}

starpu_codelet& codelet_for(JobKind kind) {
    using codelets::ModelledCodelet;
    const auto named = [](const char* name) { return ModelledCodelet(name, footprint, run, run); };
    static std::array all{named("windrow_read"),   named("windrow_parse"),
                          named("windrow_format"), named("windrow_generate"),
                          named("windrow_group"),  named("windrow_order"),
                          named("windrow_bounds"), named("windrow_place"),
                          named("windrow_panel"),  named("windrow_compute")};
    return all.at(static_cast<std::size_t>(kind)).get(can_keep_models());
}

} // namespace

starpu_task* job_task(JobKind kind, std::int64_t size, std::function<void()> work,
                      std::function<void()> done) {
    starpu_task* const task = starpu_task_create();
    task->cl = &codelet_for(kind);
    task->where = STARPU_CPU;
    task->cl_arg = task->callback_arg = new Job{std::move(work), std::move(done), size};
    task->callback_func = [](void* ended) {
        const codelets::StandardEnvironment standard;
        const std::unique_ptr<Job> job(static_cast<Job*>(ended));
        const Following following(Following::InCallback{});
        job->work = {};
        if (job->done) {
            job->done();
        }
    };
    return task;
}

void submit_job(starpu_task* task, const Buffers& buffers) {
    trace_submission(*task, buffers, task->where == STARPU_CUDA,
                     static_cast<Job*>(task->cl_arg)->size);
    if (const int error = starpu_task_submit(task); error != 0) {
        delete static_cast<Job*>(task->cl_arg);
        task->destroy = 0;
        starpu_task_destroy(task);
        throw Failure(Cause::system, "StarPU refused a task: {}", std::strerror(-error));
    }
}

void submit_job(JobKind kind, std::int64_t size, std::function<void()> work) {
    if (cpu_workers() == 0 || starpu_worker_get_id() >= 0) {
        return work();
    }
    // Reading ahead can wait, but the steps of a round would each wait behind all of it.
    starpu_task* const task = job_task(kind, size, std::move(work));
    const bool ahead = kind == JobKind::read || kind == JobKind::parse;
    task->priority -= ahead && task->priority > starpu_sched_get_min_priority() ? 1 : 0;
    submit_job(task);
}

std::size_t pipeline_depth() {
    const Mix mix = AssumedWorkers::mix().value_or(Mix{cpu_workers(), cuda_workers()});
    return mix.cpus + 4 * mix.gpus + 2;
}

} // namespace windrow::runtime
