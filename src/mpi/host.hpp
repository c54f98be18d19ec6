// Divides a host's cores, memory and GPUs among its ranks.
#pragma once

#include "src/mpi/world.hpp"

namespace windrow::mpi {

// Unless told otherwise, Open MPI ties each of up to two ranks to a single core. This frees them.
// Call it before any thread starts.
void undo_default_binding();

void share_host(const World& world);

} // namespace windrow::mpi
