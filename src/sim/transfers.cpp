#include "src/sim/transfers.hpp"

#include <dlfcn.h>

#include <simgrid/host.h>
#include <starpu.h>

namespace windrow::sim {
namespace {

int gpu_of(sg_host_t host) {
    const std::string name = sg_host_get_name(host);
    return name.starts_with("CUDA") ? std::stoi(name.substr(4)) : runtime::nobody;
}

} // namespace

std::vector<runtime::Transfer>& transfers() {
    static std::vector<runtime::Transfer> all;
    return all;
}

} // namespace windrow::sim

// StarPU calls this in place of SimGrid's, whose library does not export its signal for a copy.
extern "C" void sg_host_sendto(sg_host_t from, sg_host_t to, double byte_amount) {
    using namespace windrow::sim;
    static const auto send =
        reinterpret_cast<decltype(&sg_host_sendto)>(dlsym(RTLD_NEXT, "sg_host_sendto"));
    const double start = starpu_timing_now();
    send(from, to, byte_amount);
    transfers().push_back({gpu_of(from), gpu_of(to), static_cast<std::int64_t>(byte_amount), start,
                           starpu_timing_now()});
}
