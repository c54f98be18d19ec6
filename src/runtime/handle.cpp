#include "src/runtime/handle.hpp"

#include "src/core/failure.hpp"
#include "src/runtime/trace.hpp"

namespace windrow::runtime {
namespace {

starpu_data_handle_t register_vector(void* memory, std::int64_t count, std::size_t element_bytes,
                                     int node = STARPU_MAIN_RAM) {
    starpu_data_handle_t handle = nullptr;
    starpu_vector_data_register(&handle, memory != nullptr ? node : -1,
                                reinterpret_cast<std::uintptr_t>(memory),
                                static_cast<std::uint32_t>(count), element_bytes);
    // The host program may have turned the default off.
    starpu_data_set_sequential_consistency_flag(handle, 1);
    return handle;
}

} // namespace

Handle host_vector(Bytes memory, std::int64_t count, std::size_t element_bytes) {
    starpu_data_handle_t registered = register_vector(memory.get(), count, element_bytes);
    return {registered, [memory = std::move(memory)](starpu_data_handle_t handle) mutable {
                starpu_data_unregister_no_coherency(handle);
                memory.reset();
            }};
}

Handle lent_vector(Bytes memory, std::int64_t count, std::size_t element_bytes) {
    starpu_data_handle_t registered = register_vector(memory.get(), count, element_bytes);
    return {registered, [memory = std::move(memory)](starpu_data_handle_t handle) mutable {
                starpu_data_unregister_submit(handle);
                memory.reset();
            }};
}

Handle alias_on(unsigned node, const Handle& vector) {
    return {register_vector(starpu_data_handle_to_pointer(vector.get(), node),
                            starpu_vector_get_nx(vector.get()),
                            starpu_vector_get_elemsize(vector.get()), static_cast<int>(node)),
            starpu_data_unregister_submit};
}

Handle temporary_vector(std::int64_t count, std::size_t element_bytes) {
    return {register_vector(nullptr, count, element_bytes), starpu_data_unregister_submit};
}

void bring_to(unsigned node, const Handle& handle, starpu_data_access_mode mode) {
    const Waiting waiting = node == STARPU_MAIN_RAM ? Waiting(handle, mode) : Waiting();
    if (starpu_data_acquire_on_node(handle.get(), static_cast<int>(node), mode) != 0) {
        throw Failure(Cause::system, "StarPU could not move a column to memory node {}", node);
    }
    starpu_data_release_on_node(handle.get(), static_cast<int>(node));
}

} // namespace windrow::runtime
