#include "src/cli/devices.hpp"

#include <filesystem>

#include "src/io/writer.hpp"
#include "src/plan/gpu_gain.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::cli {
namespace {

// Workers must run before a file can be opened, so this goes by size alone. A pipe counts as empty.
std::int64_t likely_values(const AggregateOptions& options) {
    std::int64_t values = 0;
    for (const std::string& path : options.files) {
        const std::optional<io::Format> format =
            options.read.format ? options.read.format : io::format_of_path(path);
        const bool raw = format == io::Format::bin && options.read.type;
        const std::size_t value_bytes = raw ? size_of(*options.read.type)
                                        : format.value_or(io::Format::csv) < io::Format::npy ? 32
                                                                                             : 8;
        std::error_code error;
        const std::uintmax_t bytes = std::filesystem::file_size(path, error);
        values += error ? 0 : static_cast<std::int64_t>(bytes / value_bytes);
    }
    return values;
}

} // namespace

runtime::Workers workers_for(const AggregateOptions& options, int processes) {
    const runtime::Topology& machine = runtime::topology();
    runtime::Workers workers;
    if (options.device == runtime::Device::automatic && !runtime::may_use_gpu(options.device) &&
        machine.nvidia_gpus > 0 &&
        engine::gpu_pays(options.query, likely_values(options) / processes, machine.usable_cores)) {
        workers.gpus = machine.nvidia_gpus;
    }
    return workers;
}

} // namespace windrow::cli
