#include "src/runtime/host_mpi.hpp"

#include <dlfcn.h>

#include <cstdint>

#include "codelets/environment.hpp"
#include "src/core/failure.hpp"

namespace windrow::runtime::host_mpi {
namespace {

using Data = starpu_data_handle_t;
using Communicator = void*;
using Tag = std::int64_t;
using Done = void (*)(void*);

template <class Function> Function* found(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

Communicator world() {
    static void* const all = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    return all;
}

void check_sent(int error) {
    if (error != 0) {
        throw Failure(Cause::system, "StarPU-MPI could not move a handle");
    }
}

} // namespace

bool is_running() {
    static const bool linked = world() != nullptr && found<void()>("starpu_mpi_init") != nullptr;
    const auto holds = [](const char* question) {
        int answer = 0;
        found<int(int*)>(question)(&answer);
        return answer != 0;
    };
    return linked && holds("MPI_Initialized") && !holds("MPI_Finalized");
}

int own_rank() { return found<int()>("starpu_mpi_world_rank")(); }

// Asking about a handle that StarPU-MPI has never seen aborts, so it is first registered as
// nobody's.
std::optional<int> owner_of(Data handle) {
    static auto* const enter =
        found<void(Data, Tag, int, Communicator)>("starpu_mpi_data_register_comm");
    static auto* const rank_of = found<int(Data)>("starpu_mpi_data_get_rank");
    enter(handle, -1, -1, world());
    return rank_of(handle) >= 0 ? std::optional(rank_of(handle)) : std::nullopt;
}

void copy_to(int rank, Data handle) {
    // StarPU 1.3's returns nothing.
    static auto* const get =
        found<void(Communicator, Data, int, Done, void*)>("starpu_mpi_get_data_on_node_detached");
    if (owner_of(handle)) {
        const codelets::HostEnvironment host;
        get(world(), handle, rank, nullptr, nullptr);
    }
}

void return_from(int rank, Data handle) {
    const int owner = owner_of(handle).value_or(rank);
    const int own = own_rank();
    if (owner != rank && (own == rank || own == owner)) {
        auto* const move = found<int(Data, int, Tag, Communicator, Done, void*)>(
            own == rank ? "starpu_mpi_isend_detached" : "starpu_mpi_irecv_detached");
        const Tag tag = found<Tag(Data)>("starpu_mpi_data_get_tag")(handle);
        const codelets::HostEnvironment host;
        check_sent(move(handle, own == rank ? owner : rank, tag, world(), nullptr, nullptr));
    }
}

void drop_copies(Data handle) {
    static auto* const flush = found<void(Communicator, Data)>("starpu_mpi_cache_flush");
    flush(world(), handle);
}

} // namespace windrow::runtime::host_mpi
