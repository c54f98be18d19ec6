#include "src/mpi/transport.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <numeric>

#include <starpu_mpi.h>

#include "src/core/failure.hpp"

namespace windrow::mpi {
namespace {

void check_started(int error) {
    if (error != 0) {
        throw Failure(Cause::system, "StarPU-MPI failed: {}", std::strerror(std::abs(error)));
    }
}

template <class Start>
void transfer(const std::vector<runtime::Handle>& parcel, int other, std::size_t number,
              const Start& start) {
    constexpr int place_bits = 20; // a parcel has two handles for each column at most
    for (std::size_t i = 0; i < parcel.size(); ++i) {
        if (parcel[i]) {
            const auto tag = static_cast<starpu_mpi_tag_t>(number << place_bits | i);
            check_started(start(parcel[i].get(), other, tag, MPI_COMM_WORLD, nullptr, nullptr));
        }
    }
}

} // namespace

Transport::Transport(int ranks, bool counts)
    : ranks_(ranks), quiet_(counts && std::getenv("STARPU_COMM_STATS") == nullptr &&
                            std::getenv("STARPU_MPI_STATS") == nullptr) {
    if (quiet_) {
        setenv("STARPU_COMM_STATS", "1", 1);
    }
    // Every rank would tie its thread to the same core.
    setenv("STARPU_MPI_NOBIND", "1", 0);
    check_started(starpu_mpi_init_comm(nullptr, nullptr, 0, MPI_COMM_WORLD));
}

// StarPU prints its counters here, whoever turned them on.
Transport::~Transport() {
    const int errors = dup(STDERR_FILENO);
    if (const int nowhere = quiet_ ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1; nowhere >= 0) {
        dup2(nowhere, STDERR_FILENO);
        close(nowhere);
    }
    starpu_mpi_shutdown();
    dup2(errors, STDERR_FILENO);
    close(errors);
}

void Transport::send(const std::vector<runtime::Handle>& parcel, int to, std::size_t number) {
    transfer(parcel, to, number, starpu_mpi_isend_detached);
}

void Transport::receive(const std::vector<runtime::Handle>& parcel, int from, std::size_t number) {
    transfer(parcel, from, number, starpu_mpi_irecv_detached);
}

std::int64_t Transport::bytes_sent() const {
    std::vector<std::size_t> bytes(ranks_);
#if STARPU_MAJOR_VERSION == 1 && STARPU_MINOR_VERSION < 4
    starpu_mpi_comm_amounts_retrieve(bytes.data());
#else
    starpu_mpi_comm_stats_retrieve(bytes.data());
#endif
    return static_cast<std::int64_t>(std::reduce(bytes.begin(), bytes.end()));
}

} // namespace windrow::mpi
