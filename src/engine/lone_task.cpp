#include "src/engine/lone_task.hpp"

#include <utility>

#include "codelets/codelet.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

LoneTask::LoneTask(const HandleWork& work)
    : name_(work.plan.name()), task_{work.plan.arguments(), {}} {
    const CheckedWork checked = check({work}).front();
    const auto refuse = [] {
        return Failure(Cause::handle,
                       "one task takes up to {} chunks of input, and one of each result, not empty",
                       ops::max_pieces);
    };
    for (std::size_t i = 0; i < checked.inputs.size(); ++i) {
        if (checked.inputs[i].all().size() > ops::max_pieces) {
            throw refuse();
        }
        task_.read(i, checked.inputs[i].all());
    }
    task_.arguments.spans[0] = {0, checked.rows()};
    std::vector<Slice> results;
    for (const Chunks& result : checked.results) {
        if (result.all().size() != 1) {
            throw refuse();
        }
        results.push_back(result.all().front());
    }
    task_.write(work.plan.window().ranges(checked.rows()), results.front().span, results);

    mishaps_ = runtime::host_vector(bytes_of(std::vector<codelets::Mishaps>(1)), 1,
                                    sizeof(codelets::Mishaps));
    task_.arguments.mishaps = task_.add(mishaps_, STARPU_W);
    task_.arguments.failures = this;
    if (runtime::cuda_workers() > 0) {
        Scratch().attach(task_);
    }
    for (const auto& [handle, mode] : task_.buffers) {
        buffers_.push_back({handle.get(), mode});
    }
}

LoneTask::~LoneTask() {
    task_.buffers.clear();
    mishaps_.reset();
}

starpu_codelet& LoneTask::codelet() const { return codelets::codelet_for(task_.arguments); }

void LoneTask::wait() const {
    starpu_data_acquire(mishaps_.get(), STARPU_R);
    const std::optional<Failure> mishap =
        failure_in(*static_cast<codelets::Mishaps*>(
                       starpu_data_handle_to_pointer(mishaps_.get(), STARPU_MAIN_RAM)),
                   task_.arguments.ranges, name_);
    starpu_data_release(mishaps_.get());
    const std::lock_guard lock(mutex_);
    if (failure_ || mishap) {
        throw Failure(failure_ ? *std::exchange(failure_, {}) : *mishap);
    }
}

void LoneTask::fail(const char* reason) noexcept {
    const std::lock_guard lock(mutex_);
    failure_ = kernel_failure(reason);
}

} // namespace windrow::engine
