// What every C function does on the way in and out.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>

#include <windrow/windrow.h>

#include "codelets/environment.hpp"
#include "src/exec/stream.hpp"
#include "src/runtime/session.hpp"

namespace windrow::api {

// Runs `call` in the standard environment, and turns whatever it throws into a status and this
// thread's last error.
windrow_status guarded(const std::function<void()>& call) noexcept;

windrow_status status_of(Cause cause);
inline windrow_status status_of(const std::optional<Failure>& failure) {
    return failure ? status_of(failure->cause()) : WINDROW_OK;
}

template <class T> T& required(T* pointer, std::string_view name) {
    if (pointer == nullptr) {
        throw Failure(Cause::usage, "{} is NULL", name);
    }
    return *pointer;
}

// A C enumerator from `first` to `last` as the engine's, whose values start from 0 in that order.
template <class Ours, class Theirs>
Ours translated(const Theirs& value, Theirs first, Theirs last, std::string_view name) {
    int number = 0;
    std::memcpy(&number, &value, sizeof number); // C allows any number in an enum
    if (number < static_cast<int>(first) || number > static_cast<int>(last)) {
        throw Failure(Cause::usage, "{} is not a known {}", number, name);
    }
    return static_cast<Ours>(number - static_cast<int>(first));
}

// A struct that starts with its size, which is at least that of the first release. The members
// that it lacks are those of `initial`.
template <class T> T sized(const T& given, std::string_view name, T initial, std::size_t oldest) {
    if (given.size < oldest || given.size > sizeof(T) || given.size % alignof(T) != 0) {
        throw Failure(Cause::usage,
                      "{} has the size {}: it was not initialised with its _INIT macro, or it is "
                      "from a later windrow than this one",
                      name, given.size);
    }
    std::memcpy(&initial, &given, given.size);
    return initial;
}

// Frees what holds something in StarPU, unless this process must leave StarPU alone.
template <class T> void destroy(T* object) {
    const codelets::StandardEnvironment standard;
    if (!runtime::stranded()) {
        delete object;
    }
}

struct Options {
    windrow_options given;
    runtime::Device device;
    std::int64_t partition_rows;

    explicit Options(const windrow_options* options);
    // Needs a running StarPU, against which it checks the options.
    engine::Placement placement() const;
    // Whether they ask for no GPU, scheduling context or size of task.
    bool leaves_placement() const;
    std::int64_t memory() const;
    engine::StreamOptions stream() const;
};

Type type_of(const windrow_field& field);

void check_rows(std::int64_t rows);
void check_array(const windrow_field& field, const Array& array, std::int64_t rows);

// `raw` is a windrow_input or a windrow_output for each of `fields`.
template <class Raw>
Batch borrowed_batch(const std::vector<windrow_field>& fields, const Raw* raw, std::int64_t rows) {
    check_rows(rows);
    required(raw, "the array of columns");
    Batch batch{rows, {}};
    batch.columns.reserve(fields.size());
    for (const windrow_field& field : fields) {
        batch.columns.push_back(Array::borrow(type_of(field), raw->values, raw->valid));
        check_array(field, batch.columns.back(), rows);
        ++raw;
    }
    return batch;
}

void require_starpu();
// Waiting on a worker could wait for that very worker, and in a stranded child never ends.
void require_outside_tasks();

} // namespace windrow::api
