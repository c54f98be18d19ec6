// The StarPU-MPI of a host program, on Open MPI's MPI_COMM_WORLD. The library links neither, and
// finds their functions in the process.
#pragma once

#include <optional>

#include <starpu.h>

namespace windrow::runtime::host_mpi {

// The others need this to be true.
bool is_running();
int own_rank();
// Null for a handle that every rank has for itself. Afterwards, StarPU-MPI must outlive the handle.
std::optional<int> owner_of(starpu_data_handle_t handle);

// All ranks make these calls alike, and none waits.

// Gives `rank` a copy, unless it has one.
void copy_to(int rank, starpu_data_handle_t handle);
// Gives the owner what `rank` has written.
void return_from(int rank, starpu_data_handle_t handle);
// After the tasks that are submitted.
void drop_copies(starpu_data_handle_t handle);

} // namespace windrow::runtime::host_mpi
