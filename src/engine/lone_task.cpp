#include "src/engine/lone_task.hpp"

#include <utility>

#include "codelets/codelet.hpp"

namespace windrow::engine {

LoneTask::LoneTask(const HandleWork& work) : column_(work.name), task_{work.plan.arguments(), {}} {
    const CheckedWork checked = check({work}).front();
    std::vector<Slice> results;
    for (const Chunks& result : checked.results) {
        if (result.all().size() != 1 || checked.input.all().size() > ops::max_pieces) {
            throw Failure(
                Cause::handle,
                "one task takes up to {} chunks of input, and one of each result, not empty",
                ops::max_pieces);
        }
        results.push_back(result.all().front());
    }
    task_.read(checked.input.all());
    task_.write(work.plan.window().ranges(checked.input.rows()), results.front().span, results);

    const Array word = Array::allocate(Type::u64, 1);
    *word.as<std::uint64_t>() = ops::no_overflow;
    overflow_ = runtime::host_vector(word.values, 1, sizeof(std::uint64_t));
    task_.arguments.overflow = task_.add(overflow_, STARPU_W);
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
    overflow_.reset();
}

starpu_codelet& LoneTask::codelet() const { return codelets::codelet_for(task_.arguments); }

void LoneTask::wait() const {
    starpu_data_acquire(overflow_.get(), STARPU_R);
    const std::optional<Failure> overflow =
        overflow_failure(*static_cast<std::uint64_t*>(
                             starpu_data_handle_to_pointer(overflow_.get(), STARPU_MAIN_RAM)),
                         task_.arguments.ranges, column_);
    starpu_data_release(overflow_.get());
    const std::lock_guard lock(mutex_);
    if (failure_ || overflow) {
        throw Failure(failure_ ? *std::exchange(failure_, {}) : *overflow);
    }
}

void LoneTask::fail(const char* reason) noexcept {
    const std::lock_guard lock(mutex_);
    failure_ = kernel_failure(reason);
}

} // namespace windrow::engine
