// Ownership of StarPU vector handles.
#pragma once

#include <memory>
#include <vector>

#include <starpu.h>

#include "src/runtime/memory.hpp"
#include "src/runtime/nodes.hpp"

namespace windrow::runtime {

// Unregistered, in the way that suits its kind, when the last copy goes.
using Handle = std::shared_ptr<std::remove_pointer_t<starpu_data_handle_t>>;

using Buffers = std::vector<std::pair<Handle, starpu_data_access_mode>>;

// One that its owner unregisters.
inline Handle borrowed(starpu_data_handle_t handle) { return {Handle(), handle}; }

// Host memory, which the handle keeps alive. Handles on overlapping memory do not order each
// other's tasks, so its contents must be final. Releasing it waits for its tasks.
Handle host_vector(Bytes memory, std::int64_t count, std::size_t element_bytes);

// The same for tasks that are known to be done before it is released, which then does not wait. So
// that may happen in a callback.
Handle lent_vector(Bytes memory, std::int64_t count, std::size_t element_bytes);

// For a vector that the caller has acquired on `node`: another handle for the memory there.
// Releasing it does not wait.
Handle alias_on(unsigned node, const Handle& vector);

// Memory that StarPU allocates wherever a task writes it. Releasing it does not wait.
Handle temporary_vector(std::int64_t count, std::size_t element_bytes);

// Waits until a memory node has the handle's value, or for STARPU_W its only memory.
void bring_to(unsigned node, const Handle& handle, starpu_data_access_mode mode = STARPU_R);

} // namespace windrow::runtime
