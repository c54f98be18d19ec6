// What every C function does on the way in and out.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>

#include <windrow/windrow.h>

#include "src/engine/stream.hpp"

namespace windrow::api {

// Runs `call`, and turns whatever it throws into a status and this thread's last error.
windrow_status guarded(const std::function<void()>& call) noexcept;

windrow_status status_of(Cause cause);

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

// A caller's sized struct. Members that it does not know keep `defaults`. `oldest` is the size that
// the struct had in the first release.
template <class T>
T read_sized(const T& given, T defaults, std::size_t oldest, std::string_view name) {
    if (given.size < oldest || given.size > sizeof(T)) {
        throw Failure(Cause::usage,
                      "{} has the size {}: it was not initialised with its _INIT macro, or it is "
                      "from a later windrow than this one",
                      name, given.size);
    }
    std::memcpy(&defaults, &given, given.size);
    return defaults;
}

struct Options {
    windrow_options given;
    runtime::Device device;
    std::int64_t partition_rows;

    explicit Options(const windrow_options* options);
    // Needs a running StarPU, against which it checks the options.
    engine::Placement placement() const;
    engine::StreamOptions stream() const;
};

Type type_of(const windrow_field& field);
// The caller's memory, which the array does not own.
Array borrowed(Type type, const void* values, const void* valid);

void require_starpu();
// Waiting on a worker could wait for that very worker.
void require_outside_tasks();

} // namespace windrow::api
