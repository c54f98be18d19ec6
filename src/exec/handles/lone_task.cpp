#include "src/exec/handles/lone_task.hpp"

#include <utility>

#include "codelets/codelet.hpp"
#include "src/runtime/arrange.hpp"

namespace windrow::engine {

namespace {

// Makes `task` evaluate all of a measure, besides having the buffers that it had.
void aim(Task& task, const Measure& measure, const CheckedWork& checked) {
    const auto refuse = [] {
        return Failure(Cause::handle,
                       "one task takes up to {} chunks of input, and one of each result, not empty",
                       ops::max_pieces);
    };
    task.arguments = measure.arguments();
    for (std::size_t i = 0; i < checked.inputs.size(); ++i) {
        if (checked.inputs[i].all().size() > ops::max_pieces) {
            throw refuse();
        }
        task.read(i, checked.inputs[i].all());
    }
    task.arguments.spans[0] = {0, checked.rows()};
    std::vector<Slice> results;
    for (const Chunks& result : checked.results) {
        if (result.all().size() != 1) {
            throw refuse();
        }
        results.push_back(result.all().front());
    }
    task.write(measure.window().ranges(checked.rows()), results.front().span, results);
}

} // namespace

LoneTask::LoneTask(const std::vector<HandleWork>& work) : name_(work.front().measure.name()) {
    const std::vector<CheckedWork> checked = check(work, Accept::vectors);
    check_results(work, checked);
    Task task;
    for (std::size_t i = 0; i < work.size(); ++i) {
        aim(task, work[i].measure, checked[i]);
        arguments_.push_back(task.arguments);
    }
    faults_ = runtime::host_vector(bytes_of(std::vector<codelets::Faults>(1)), 1,
                                   sizeof(codelets::Faults));
    const int faults = task.add(faults_, STARPU_W);
    if (runtime::cuda_workers() > 0) {
        task.arguments = *std::ranges::max_element(arguments_, {}, codelets::scratch_bytes);
        Scratch().attach(task);
    }
    for (codelets::Arguments& arguments : arguments_) {
        arguments.faults = faults;
        arguments.scratch = task.arguments.scratch;
        arguments.failures = this;
        arguments.plan_count = static_cast<int>(arguments_.size());
    }
    handles_ = std::move(task.buffers);
    for (const auto& [handle, mode] : handles_) {
        buffers_.push_back({handle.get(), mode});
    }
}

LoneTask::~LoneTask() {
    handles_.clear();
    faults_.reset();
}

starpu_codelet& LoneTask::codelet() const {
    return codelets::codelet_for(arguments_.front(), runtime::can_keep_models());
}

void LoneTask::wait() const {
    starpu_data_acquire(faults_.get(), STARPU_R);
    const std::optional<Failure> fault =
        failure_in(*static_cast<codelets::Faults*>(
                       starpu_data_handle_to_pointer(faults_.get(), STARPU_MAIN_RAM)),
                   arguments_.front().ranges, name_);
    starpu_data_release(faults_.get());
    const std::lock_guard lock(mutex_);
    if (failure_ || fault) {
        throw Failure(failure_ ? *std::exchange(failure_, {}) : *fault);
    }
}

void LoneTask::fail(const char* reason) noexcept {
    const std::lock_guard lock(mutex_);
    failure_ = kernel_failure(reason);
}

} // namespace windrow::engine
