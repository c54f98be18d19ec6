#include "src/lab/simulation/platform.hpp"

#include <fcntl.h>

#include <cstring>

#include <fmt/ranges.h>

#include "src/core/file.hpp"

namespace windrow::lab::simulation {
namespace {

// Node 0 is the host, and the others are GPUs.
std::string node_name(int node) { return node == 0 ? "RAM" : fmt::format("CUDA{}", node - 1); }

double speed_between(const Machine& machine, int from, int to) {
    return from == 0 ? machine.link.to_gpus
           : to == 0 ? machine.link.from_gpus
                     : machine.between_gpus;
}

// The settings make a link carry exactly its bandwidth, where SimGrid would model TCP.
std::string platform_xml(const Machine& machine, int cpus, int gpus) {
    std::string text = R"(<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
<config>
<prop id="network/model" value="CM02"/>
<prop id="network/TCP-gamma" value="0"/>
<prop id="network/crosstraffic" value="0"/>
</config>
<zone id="machine" routing="Full">
<host id="MAIN" speed="1f"/>
<host id="RAM" speed="1f"/>
)";
    for (int cpu = 0; cpu < std::max(cpus, 1); ++cpu) {
        text += fmt::format("<host id=\"CPU{}\" speed=\"1Gf\"/>\n", cpu);
    }
    std::string links;
    std::string routes;
    const auto add_link = [&](const std::string& name, double speed, double latency) {
        links += fmt::format("<link id=\"{}\" bandwidth=\"{:.0f}Bps\" latency=\"{:.9f}s\"/>\n",
                             name, std::max(speed, 1.0), latency);
    };
    add_link("Host", machine.host_memory, 0);
    for (int from = 0; from <= gpus; ++from) {
        if (from > 0) {
            text += fmt::format(R"(<host id="{}" speed="1Gf"><prop id="memsize" value="{}"/>)"
                                R"(<prop id="memcpy_peer" value="1"/></host>)"
                                "\n",
                                node_name(from), machine.gpu_bytes);
            add_link(fmt::format("both{}", from), machine.link.both_ways, 0);
        }
        for (int to = 0; to <= gpus; ++to) {
            if (to == from) {
                continue;
            }
            const std::string name = node_name(from) + "-" + node_name(to);
            add_link(name, speed_between(machine, from, to), machine.latency);
            routes += fmt::format(
                "<route src=\"{}\" dst=\"{}\" symmetrical=\"NO\"><link_ctn id=\"{}\"/>{}</route>\n",
                node_name(from), node_name(to), name,
                from > 0 && to > 0
                    ? ""
                    : fmt::format(R"(<link_ctn id="both{}"/><link_ctn id="Host"/>)", from + to));
        }
    }
    return text + links + routes + "</zone>\n</platform>\n";
}

// A line for each node, with a figure for each node that it sends to.
template <class Figure> std::string matrix_of(int gpus, const Figure& figure) {
    std::string text;
    for (int from = 0; from <= gpus; ++from) {
        for (int to = 0; to <= gpus; ++to) {
            text += fmt::format("{:e}\t", from == to ? 0.0 : figure(from, to));
        }
        text += "nan\n";
    }
    return text;
}

} // namespace

Platform::Platform(const Machine& machine, int cpus, int gpus) {
    std::string path = std::filesystem::temp_directory_path() / "windrow-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) {
        throw Failure(Cause::system, "cannot create the temporary folder {}: {}", path,
                      std::strerror(errno));
    }
    folder_ = path;
    const auto write = [&](const std::string& extension, const std::string& text) {
        const std::string name = folder_ / "bus" / (host_name + extension);
        File(open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), name, "create").write(text);
    };
    try {
        std::filesystem::create_directory(folder_ / "bus");
        write(".config", ""); // by which StarPU chooses among its folders
        write(".platform.v4.xml", platform_xml(machine, cpus, gpus));
        write(".latency",
              matrix_of(gpus, [&](int /*from*/, int /*to*/) { return machine.latency * 1e6; }));
        write(".bandwidth", matrix_of(gpus, [&](int from, int to) {
                  return speed_between(machine, from, to) / 1e6;
              }));
    } catch (...) {
        std::filesystem::remove_all(folder_);
        throw;
    }
}

Platform::~Platform() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

} // namespace windrow::lab::simulation
