#include "src/runtime/jobs.hpp"

#include <array>

#include "codelets/codelet.hpp"
#include "codelets/effort.hpp"
#include "codelets/environment.hpp"
#include "src/core/failure.hpp"
#include "src/runtime/runtime.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::runtime {
namespace {

struct Job {
    std::function<void()> work;
    std::int64_t size;
};

void run(void** /*buffers*/, void* job) {
    const codelets::StandardEnvironment standard;
    static_cast<Job*>(job)->work();
}

std::uint32_t footprint(starpu_task* task) {
    return codelets::size_class(static_cast<Job*>(task->cl_arg)->size);
}

starpu_codelet& codelet_for(JobKind kind) {
    using codelets::ModelledCodelet;
    static std::array<ModelledCodelet, 5> all{ModelledCodelet("windrow_read", footprint, run),
                                              ModelledCodelet("windrow_parse", footprint, run),
                                              ModelledCodelet("windrow_format", footprint, run),
                                              ModelledCodelet("windrow_generate", footprint, run),
                                              ModelledCodelet("windrow_arrange", footprint, run)};
    return all.at(static_cast<std::size_t>(kind)).get(can_keep_models());
}

} // namespace

void submit_job(JobKind kind, std::int64_t size, std::function<void()> work) {
    if (cpu_workers() == 0) {
        work();
        return;
    }
    auto* const job = new Job{std::move(work), size};
    starpu_task* const task = starpu_task_create();
    task->cl = &codelet_for(kind);
    task->cl_arg = job;
    task->callback_arg = job;
    task->callback_func = [](void* done) {
        trace_current_task();
        delete static_cast<Job*>(done);
    };
    if (const int error = starpu_task_submit(task); error != 0) {
        delete job;
        throw Failure(Cause::system, "StarPU refused a task: {}", std::strerror(-error));
    }
}

void Fork::operator()(std::size_t count, std::int64_t rows,
                      const std::function<void(std::size_t)>& work) const {
    // With few cores, these would only queue behind the tasks of the round before.
    const bool worthwhile = may_use_jobs_ && count > 1 && rows >= 1 << 16 && cpu_workers() > 2;
    OrderedJobs<bool> jobs(JobKind::arrange);
    for (std::size_t i = 0; i < count; ++i) {
        worthwhile ? jobs.submit(rows, [&work, i] { return work(i), true; }) : work(i);
    }
    while (!jobs.empty()) {
        jobs.take();
    }
}

std::size_t pipeline_depth() { return cpu_workers() + 4 * cuda_workers() + 2; }

} // namespace windrow::runtime
