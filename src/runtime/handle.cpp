#include "src/runtime/handle.hpp"

namespace windrow::runtime {
namespace {

starpu_data_handle_t register_vector(void* memory, std::int64_t count, std::size_t element_bytes) {
    starpu_data_handle_t handle = nullptr;
    starpu_vector_data_register(&handle, memory != nullptr ? STARPU_MAIN_RAM : -1,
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

Handle temporary_vector(std::int64_t count, std::size_t element_bytes) {
    return {register_vector(nullptr, count, element_bytes), starpu_data_unregister_submit};
}

bool is_gpu(unsigned node) { return starpu_node_get_kind(node) == STARPU_CUDA_RAM; }

bool valid_on(starpu_data_handle_t handle, unsigned node) {
    int valid = 0;
    starpu_data_query_status(handle, static_cast<int>(node), nullptr, &valid, nullptr);
    return valid != 0;
}

bool valid_on_gpu(starpu_data_handle_t handle) {
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
        if (is_gpu(node) && valid_on(handle, node)) {
            return true;
        }
    }
    return false;
}

} // namespace windrow::runtime
