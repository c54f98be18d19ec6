// A machine in the files that StarPU and SimGrid read.
#pragma once

#include <filesystem>

#include "src/lab/simulation/machine.hpp"

namespace windrow::lab::simulation {

// A temporary folder, for STARPU_PERF_MODEL_DIR.
class Platform {
public:
    // For STARPU_HOSTNAME.
    static constexpr const char* host_name = "simulated";

    Platform(const Machine& machine, int cpus, int gpus);
    ~Platform();
    Platform(const Platform&) = delete;
    Platform& operator=(const Platform&) = delete;

    const std::filesystem::path& folder() const { return folder_; }

private:
    std::filesystem::path folder_;
};

} // namespace windrow::lab::simulation
