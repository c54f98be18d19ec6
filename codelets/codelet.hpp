// The one StarPU wrapper around all kernels. Its tasks take `Arguments` as their cl_arg.
#pragma once

#include <starpu.h>

#include "codelets/arguments.hpp"

namespace windrow::codelets {

// A codelet with a history-based performance model. StarPU keeps pointers to both. Policies such as
// peager give a `parallel` one several cores.
struct ModelledCodelet {
    using Footprint = std::uint32_t (*)(starpu_task*);

    starpu_perfmodel model{};
    starpu_codelet codelet{};
    starpu_codelet without_model{};

    ModelledCodelet(const char* name, Footprint footprint, starpu_cpu_func_t on_cpu,
                    starpu_cuda_func_t on_cuda = nullptr, bool parallel = false);
    ModelledCodelet(const ModelledCodelet&) = delete;
    ModelledCodelet& operator=(const ModelledCodelet&) = delete;

    starpu_codelet& get(bool modelled) { return modelled ? codelet : without_model; }
};

// Each stage has a codelet of its own, so that traces and performance models tell them apart.
// So does an operator that was compiled without CUDA.
starpu_codelet& codelet_for(const Arguments& arguments, bool modelled);

// Does a task's work on this thread, and throws if it cannot. Each buffer is an address.
void run_here(const Arguments& arguments, std::span<const void* const> buffers);

// True for those codelets.
bool takes_arguments(const starpu_codelet& codelet);

// The size of one state of every pass.
std::size_t node_bytes(const Arguments& arguments);

// The size of a SummaryBuffer for `rows`.
std::size_t summary_bytes(const Arguments& arguments, ops::Span rows);

// The scratch memory that the task needs on a GPU.
std::size_t scratch_bytes(const Arguments& arguments);

// True when a GPU can summarise the expression that is aggregated without storing it.
bool can_fuse(const Arguments& arguments);

// True when a pass needs every row of its windows.
bool needs_rows(const Arguments& arguments);

// True when a task over segments reads the rows' numbers.
bool names_rows(const Arguments& arguments);

// True when every pass has CUDA kernels.
bool has_cuda_kernels(const Arguments& arguments);

} // namespace windrow::codelets
