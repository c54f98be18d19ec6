#include "src/runtime/nodes.hpp"

#include <algorithm>
#include <cstdint>

namespace windrow::runtime {

bool is_gpu(unsigned node) { return starpu_node_get_kind(node) == STARPU_CUDA_RAM; }

std::vector<unsigned> gpu_nodes() {
    std::vector<unsigned> nodes;
    for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
        if (is_gpu(node)) {
            nodes.push_back(node);
        }
    }
    return nodes;
}

std::size_t gpu_memory() {
    std::size_t least = SIZE_MAX;
    for (const unsigned node : gpu_nodes()) {
        const starpu_ssize_t total = starpu_memory_get_total(node);
        least = total > 0 ? std::min(least, static_cast<std::size_t>(total)) : least;
    }
    return least;
}

bool valid_on(starpu_data_handle_t handle, unsigned node) {
    int valid = 0;
    starpu_data_query_status(handle, static_cast<int>(node), nullptr, &valid, nullptr);
    return valid != 0;
}

bool valid_on_gpu(starpu_data_handle_t handle) {
    const std::vector<unsigned> nodes = gpu_nodes();
    return std::any_of(nodes.begin(), nodes.end(),
                       [&](unsigned node) { return valid_on(handle, node); });
}

} // namespace windrow::runtime
