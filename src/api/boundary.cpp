#include "src/api/boundary.hpp"

#include <array>

#include "config.h"

namespace windrow::api {
namespace {

// Not a std::string: reporting that memory ran out must not need any.
thread_local std::array<char, 1024> last_error{};

windrow_status note(windrow_status status, std::string_view message) {
    last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
    return status;
}

} // namespace

windrow_status status_of(Cause cause) {
    switch (cause) {
    case Cause::usage:
        return WINDROW_INVALID;
    case Cause::handle:
        return WINDROW_BAD_HANDLE;
    case Cause::data:
        return WINDROW_BAD_DATA;
    case Cause::overflow:
        return WINDROW_OVERFLOW;
    case Cause::cancelled:
        return WINDROW_CANCELLED;
    case Cause::memory:
        return WINDROW_NO_MEMORY;
    case Cause::room:
        return WINDROW_NO_ROOM;
    case Cause::system:
        break;
    }
    return WINDROW_SYSTEM;
}

windrow_status guarded(const std::function<void()>& call) noexcept {
    const codelets::StandardEnvironment standard;
    try {
        call();
        return WINDROW_OK;
    } catch (const Failure& failure) {
        return note(status_of(failure.cause()), failure.what());
    } catch (const std::bad_alloc&) {
        return note(WINDROW_NO_MEMORY, "out of memory");
    } catch (const std::exception& error) {
        return note(WINDROW_SYSTEM, error.what());
    } catch (...) {
        return note(WINDROW_SYSTEM, "a callback threw an exception");
    }
}

Options::Options(const windrow_options* options) : given WINDROW_OPTIONS_INIT {
    if (options != nullptr) {
        given = sized(*options, "windrow_options", given, offsetof(windrow_options, outcome));
    }
    device = translated<runtime::Device>(given.device, WINDROW_DEVICE_AUTO, WINDROW_DEVICE_ALL,
                                         "device");
    partition_rows = std::max<std::int64_t>(given.partition_rows, 0);
}

engine::Placement Options::placement() const {
    engine::Placement placement;
    placement.device = device;
    placement.priority = given.priority;
    placement.cancel = given.cancel;
    if (given.sched_ctx != WINDROW_DEFAULT) {
        if (given.sched_ctx < 0 || given.sched_ctx >= STARPU_NMAX_SCHED_CTXS ||
            starpu_sched_ctx_get_sched_policy(given.sched_ctx) == nullptr) {
            throw Failure(Cause::usage, "there is no scheduling context {}", given.sched_ctx);
        }
        placement.context = given.sched_ctx;
    }
    if ((device == runtime::Device::cuda || device == runtime::Device::all) &&
        !placement.allows_cuda()) {
        throw Failure(Cause::system, "the running StarPU has no CUDA worker in this context");
    }
    return placement;
}

bool Options::leaves_placement() const {
    return (device == runtime::Device::automatic || device == runtime::Device::cpu) &&
           given.sched_ctx == WINDROW_DEFAULT && partition_rows == 0;
}

std::int64_t Options::memory() const {
    return given.memory > 0 ? given.memory : engine::default_memory();
}

engine::StreamOptions Options::stream() const {
    engine::StreamOptions setup;
    setup.placement = placement();
    setup.partition_rows = partition_rows;
    setup.memory = memory();
    setup.flag_floats = true;
    return setup;
}

Type type_of(const windrow_field& field) {
    return field.type == WINDROW_TEXT   ? Type::u32
           : field.type == WINDROW_TIME ? Type::i64
                                        : static_cast<Type>(field.type - WINDROW_I32);
}

void check_rows(std::int64_t rows) {
    if (rows < 0 || rows >= ops::endless) {
        throw Failure(Cause::usage, "{} is not a number of rows", rows);
    }
}

void check_array(const windrow_field& field, const Array& array, std::int64_t rows) {
    if (rows > 0 &&
        (!array.values ||
         reinterpret_cast<std::uintptr_t>(array.values.get()) % size_of(array.type) != 0)) {
        throw Failure(Cause::usage, "the values of '{}' are NULL, or not aligned for their type",
                      field.name);
    }
}

void require_starpu() {
    runtime::require_workers();
    if (starpu_is_initialized() == 0 || runtime::runs_for_sessions()) {
        throw Failure(Cause::usage, "handles need a StarPU of your own: call starpu_init first, "
                                    "before any session or stream");
    }
}

void require_outside_tasks() {
    runtime::require_workers();
    if (runtime::on_worker()) {
        throw Failure(Cause::usage, "this call blocks, so a task or its callback cannot make it");
    }
}

} // namespace windrow::api

const char* windrow_last_error(void) { return windrow::api::last_error.data(); }

const char* windrow_version(void) { return PACKAGE_VERSION; }
