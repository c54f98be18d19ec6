#include "src/exec/submission.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "codelets/codelet.hpp"
#include "codelets/environment.hpp"
#include "src/exec/packet.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::engine {
namespace {

using runtime::Device;

// StarPU frees what it finds in a task with free().
template <class T> T* allocate_for_task(std::size_t count) {
    void* const memory = std::malloc(count * sizeof(T)); // NOLINT(bugprone-sizeof-expression)
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    return static_cast<T*>(memory);
}

void attach_buffers(starpu_task& to, const Buffers& buffers) {
    to.nbuffers = static_cast<int>(buffers.size());
    if (to.nbuffers > STARPU_NMAXBUFS) {
        to.dyn_handles = allocate_for_task<starpu_data_handle_t>(to.nbuffers);
        to.dyn_modes = allocate_for_task<starpu_data_access_mode>(to.nbuffers);
    }
    for (int i = 0; i < to.nbuffers; ++i) {
        (to.dyn_handles != nullptr ? to.dyn_handles : to.handles)[i] = buffers[i].first.get();
        (to.dyn_modes != nullptr ? to.dyn_modes : to.modes)[i] = buffers[i].second;
    }
}

// StarPU calls this when the task's inputs are final, and before the policy sees the task.
void follow_inputs_to_gpu(void* ready) {
    auto* const task = static_cast<starpu_task*>(ready);
    for (int i = 0; i < task->nbuffers; ++i) {
        if ((STARPU_TASK_GET_MODE(task, i) & STARPU_R) != 0 &&
            runtime::valid_on_gpu(STARPU_TASK_GET_HANDLE(task, i))) {
            task->where = STARPU_CUDA;
        }
    }
}

// StarPU would try for ever to make room for a task that does not. Throws if no core may take it.
bool fits_on_gpu(const Task& task, const Placement& placement) {
    const std::size_t room = runtime::gpu_memory();
    const std::size_t bytes = task.bytes();
    if (bytes > room &&
        (placement.device == Device::cuda || !placement.has_worker(STARPU_CPU_WORKER))) {
        throw Failure(Cause::system,
                      "a task needs {} MiB on a GPU that has {} MiB, and may not run on the cores",
                      (bytes >> 20) + 1, room >> 20);
    }
    return bytes <= room;
}

Task withdrawal(const Slice& result, Span outputs, starpu_data_access_mode mode) {
    Task task;
    codelets::Arguments& arguments = task.arguments;
    arguments.stage = codelets::Stage::withdraw;
    arguments.outputs = outputs;
    arguments.series = {0, result.series};
    arguments.results[arguments.result_count++] = {
        task.add(result.values, mode), task.add(result.valid, mode), result.span, result.type};
    return task;
}

// Passes a closure through StarPU's void*. It is called once, and then destroyed.
struct Once {
    std::function<void()> function;
    runtime::Mark cause;

    static void call(void* passed) {
        const codelets::StandardEnvironment standard;
        const std::unique_ptr<Once> once(static_cast<Once*>(passed));
        const runtime::Following following(once->cause);
        once->function();
    }
};

// This may call the callbacks of whoever waits for the handle.
void release_handle(starpu_data_handle_t handle, unsigned node) {
    const codelets::HostEnvironment host;
    starpu_data_release_on_node(handle, static_cast<int>(node));
}

} // namespace

std::shared_ptr<Submission> Submission::make(const Placement& placement) {
    return std::shared_ptr<Submission>(new Submission(placement, placement.allows_cuda()));
}

void Submission::submit(const Task& task) {
    std::unique_ptr<starpu_task, void (*)(starpu_task*)> made(starpu_task_create(), [](auto* t) {
        t->destroy = 0;
        starpu_task_destroy(t);
    });
    made->cl = &codelets::codelet_for(task.arguments, runtime::can_keep_models());
    Packet::Owner packet = Packet::take();
    copy_used(task.arguments, packet->arguments);
    packet->arguments.failures = this;
    packet->submission = shared_from_this();
    made->cl_arg = &packet->arguments;
    made->cl_arg_size = sizeof packet->arguments;
    attach_buffers(*made, task.buffers);

    // Results should not cross the bus for a task that will hardly ever touch them.
    const bool stays_home = task.arguments.stage == codelets::Stage::withdraw &&
                            !placement_.stay_on_gpu && placement_.has_worker(STARPU_CPU_WORKER);
    const bool on_cuda = allows_cuda_ && !stays_home &&
                         codelets::has_cuda_kernels(task.arguments) &&
                         fits_on_gpu(task, placement_);
    const bool on_cpu =
        placement_.device != Device::cuda && task.arguments.listed == codelets::no_buffer;
    made->where =
        static_cast<std::int32_t>((on_cpu ? STARPU_CPU : 0) | (on_cuda ? STARPU_CUDA : 0));
    if (on_cuda && placement_.stay_on_gpu) {
        made->prologue_callback_func = follow_inputs_to_gpu;
        made->prologue_callback_arg = made.get();
    }
    made->priority = placement_.priority;
    made->sched_ctx = placement_.context.value_or(made->sched_ctx);

    made->callback_func = [](void* ended) {
        const codelets::StandardEnvironment standard;
        const auto self = std::move(Packet::Owner(static_cast<Packet*>(ended))->submission);
        const runtime::Following following(runtime::Following::InCallback{});
        self->count_finished_task();
        self->arrive();
    };
    made->callback_arg = packet.get();
    runtime::trace_submission(*made, task.buffers,
                              on_cuda || (runtime::AssumedWorkers::have_gpu() && !stays_home));
    ++pending_;
    // StarPU takes a task that may run nowhere for an empty one, and calls it done.
    if (const int error = made->where == 0 ? -ENODEV : starpu_task_submit(made.get()); error != 0) {
        --pending_;
        throw Failure(Cause::system, "no worker can run this query on the chosen device: {}",
                      std::strerror(-error));
    }
    has_tasks_ = true;
    static_cast<void>(made.release());
    static_cast<void>(packet.release());
}

void Submission::read_on_host(const runtime::Handle& handle,
                              std::function<void(const void*)> reader) {
    ++pending_;
    waits_for_data_ = true;
    auto* const ready =
        new Once{[self = shared_from_this(), raw = handle.get(), reader = std::move(reader)] {
                     reader(starpu_data_handle_to_pointer(raw, STARPU_MAIN_RAM));
                     release_handle(raw, STARPU_MAIN_RAM);
                     self->arrive();
                 },
                 runtime::trace_fetch(handle, STARPU_R)};
    starpu_data_acquire_cb(handle.get(), STARPU_R, Once::call, ready);
}

void Submission::fetch(const runtime::Handle& handle) {
    if (handle && (allows_cuda_ || runtime::AssumedWorkers::have_gpu())) {
        read_on_host(handle, [](const void* /*data*/) {});
    }
}

void Submission::watch(const runtime::Handle& faults, const ops::RowRanges& ranges,
                       const std::string& name, std::int64_t series_outputs) {
    watched_.push_back(faults);
    read_on_host(faults, [this, ranges, name, series_outputs](const void* data) {
        const auto& found = *static_cast<const codelets::Faults*>(data);
        if (const std::optional<Failure> failure =
                failure_in(found, ranges, name, series_outputs)) {
            record(*failure, std::min(found.fault, found.overflow | ops::sign_bit));
        }
    });
}

runtime::Handle Submission::withdraw_if_spoilt(const std::vector<Slice>& results) {
    // To write the watched handles is to wait until they have been read. The other tasks wait for
    // this one through `verdict`, which holds nothing.
    runtime::Handle verdict = runtime::temporary_vector(1, 1);
    Task first;
    first.arguments.stage = codelets::Stage::withdraw;
    for (const runtime::Handle& faults : watched_) {
        first.add(faults, STARPU_W);
    }
    first.add(verdict, STARPU_W);
    submit(first);
    for (const Slice& result : results) {
        Task task = withdrawal(result, result.span, STARPU_RW);
        task.add(verdict, STARPU_R);
        submit(task);
    }
    return verdict;
}

void Submission::depend_on(std::shared_ptr<const Submission> earlier,
                           const runtime::Handle& verdict) {
    watched_.push_back(verdict);
    read_on_host(verdict, [this, earlier = std::move(earlier)](const void* /*nothing*/) {
        if (const std::optional<Failure> failure = earlier->failure();
            failure && earlier->spoilt()) {
            record(*failure, 0);
        }
    });
}

void Submission::blank(const Slice& result, Span outputs) {
    Task task = withdrawal(result, outputs, outputs.lo == result.span.lo ? STARPU_W : STARPU_RW);
    task.arguments.unconditional = true;
    submit(task);
}

void Submission::attempt(const std::function<void()>& action, std::uint64_t rank) {
    try {
        action();
    } catch (const Failure& failure) {
        record(failure, rank);
    } catch (const std::bad_alloc&) {
        record({Cause::memory, "out of memory"}, rank);
    } catch (const std::exception& error) {
        fail(error.what());
    }
}

std::function<void()> Submission::hold() {
    ++pending_;
    return [self = shared_from_this()] { self->arrive(); };
}

void Submission::run(runtime::JobKind kind, std::int64_t size, std::function<void()> work,
                     std::uint64_t rank) {
    run_on(allows_cuda_ && !placement_.has_worker(STARPU_CPU_WORKER), kind, size, {},
           std::move(work), rank);
}

void Submission::run_with(const Buffers& buffers, runtime::JobKind kind, std::int64_t size,
                          std::function<void()> work) {
    run_on(placement_.stay_on_gpu, kind, size, buffers, std::move(work), 0);
}

void Submission::run_on(bool gpu, runtime::JobKind kind, std::int64_t size, const Buffers& buffers,
                        std::function<void()> work, std::uint64_t rank) {
    const std::function<void()> done = hold();
    try {
        starpu_task* const task = runtime::job_task(
            kind, size,
            [this, work = std::move(work), rank] { cancelled() ? void() : attempt(work, rank); },
            [this, kind, done] {
                if (kind == runtime::JobKind::panel) {
                    count_finished_task();
                }
                done();
            });
        attach_buffers(*task, buffers);
        task->where = gpu ? STARPU_CUDA : STARPU_CPU;
        task->priority = placement_.priority;
        task->sched_ctx = placement_.context.value_or(task->sched_ctx);
        runtime::submit_job(task, buffers);
    } catch (...) {
        done();
        throw;
    }
}

void Submission::nest(const std::function<void(Submission&)>& fill,
                      std::function<void(bool)> then) {
    const std::shared_ptr<Submission> inner(new Submission(placement_, allows_cuda_));
    Callback when_done = [this, then = std::move(then),
                          done = hold()](const Submission& ended) mutable {
        if (ended.failure_) {
            record(*ended.failure_, ended.failure_rank_);
        }
        // Whoever hears of the end may stop StarPU, so the handles that `then` holds go first.
        attempt([&] { std::exchange(then, nullptr)(!ended.failure_); });
        done();
    };
    inner->attempt([&] { fill(*inner); });
    inner->seal(std::move(when_done));
}

void Submission::acquire(const Buffers& buffers, unsigned node) {
    for (const auto& [handle, mode] : buffers) {
        const runtime::Mark fetch =
            node == STARPU_MAIN_RAM ? runtime::trace_fetch(handle, mode) : 0;
        starpu_data_acquire_on_node_cb(handle.get(), static_cast<int>(node), mode, Once::call,
                                       new Once{hold(), fetch});
    }
}

void Submission::release(const Buffers& buffers, unsigned node) {
    for (const auto& [handle, mode] : buffers) {
        release_handle(handle.get(), node);
    }
}

void Submission::show_to_starpu() {
    stand_in_ = starpu_task_create();
    stand_in_->sched_ctx = placement_.context.value_or(stand_in_->sched_ctx);
    starpu_task_end_dep_add(stand_in_, 1);
    if (starpu_task_submit(stand_in_) != 0) {
        stand_in_ = nullptr;
    }
}

void Submission::count_finished_task() const {
    if (placement_.tally != nullptr) {
        placement_.tally->count_current_task();
    }
}

void Submission::fail(const char* reason) noexcept { record(kernel_failure(reason), 0); }

// A sum that overflows ranks last, and leaves the other results right.
bool Submission::spoilt() const noexcept {
    const std::lock_guard lock(mutex_);
    return failure_ && failure_rank_ < ops::sign_bit;
}

bool Submission::cancelled() const noexcept {
    return placement_.cancel != nullptr &&
           __atomic_load_n(placement_.cancel, __ATOMIC_ACQUIRE) != 0;
}

void Submission::record(const Failure& failure, std::uint64_t rank) {
    const std::lock_guard lock(mutex_);
    if (!failure_ || rank < failure_rank_) {
        failure_ = failure;
        failure_rank_ = rank;
    }
}

void Submission::seal(Callback when_done) {
    watched_.clear();
    when_done_ = std::move(when_done);
    arrive();
}

void Submission::fill_and_seal(const std::function<void()>& fill) {
    try {
        fill();
    } catch (...) {
        seal();
        wait(); // its tasks may use what the caller is about to free
        throw;
    }
    seal();
}

void Submission::arrive() {
    causes_.add();
    if (--pending_ == 0) {
        const runtime::Following following(causes_.joined());
        if (cancelled()) { // any other failure may come from a task that did nothing
            const std::lock_guard lock(mutex_);
            failure_ = Failure(Cause::cancelled, "the call was cancelled");
            failure_rank_ = 0;
        }
        if (when_done_) {
            when_done_(*this);
        }
        done_ = true;
        {
            const std::lock_guard lock(mutex_);
            finished_.notify_all();
        }
        if (stand_in_ != nullptr) {
            starpu_task_end_dep_release(stand_in_);
        }
    }
}

void Submission::wait() const {
    const runtime::Waiting waiting(&causes_);
    // Waking a thread takes a fifth of the time that a GPU needs to read a gigabyte. The cores are
    // idle meanwhile, so watch for a moment first. Yielding would give away a whole time slice.
    if (placement_.stay_on_gpu && runtime::topology().usable_cores > 2 * runtime::cuda_workers()) {
        const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(4);
        while (!done_ && std::chrono::steady_clock::now() < until) {
        }
    }
    if (!done_) {
        std::unique_lock lock(mutex_);
        finished_.wait(lock, [&] { return done(); });
    }
}

void Submission::wait_for_success() const {
    wait();
    throw_failure();
}

void Submission::throw_failure() const {
    if (const std::optional<Failure> found = failure()) {
        throw Failure(*found);
    }
}

std::optional<Failure> Submission::failure() const {
    // Whoever ended it may still hold the lock, and to wait for that is to sleep.
    const auto lock = done_ ? std::unique_lock<std::mutex>() : std::unique_lock(mutex_);
    return failure_;
}

void run_tasks(const Placement& placement, const std::function<void(Submission&)>& fill) {
    const auto submission = Submission::make(placement);
    submission->fill_and_seal([&] { fill(*submission); });
    submission->wait_for_success();
}

} // namespace windrow::engine
