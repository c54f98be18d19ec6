#include "src/lab/simulation/machine.hpp"

#include <filesystem>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "src/core/file.hpp"
#include "src/lab/bench/machine.hpp"
#include "src/runtime/handle.hpp"
#include "src/runtime/topology.hpp"

namespace windrow::lab::simulation {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

// As bench/calibrate.py writes it.
constexpr std::string_view h100_json =
#include "src/lab/simulation/h100.inc"
    ;

// Calls `field(key, member)` for each member that is one JSON value.
template <class Of, class Field> void for_each_field(Of& machine, const Field& field) {
    field("description", machine.description);
    field("assumed", machine.assumed);
    field("cores", machine.cores);
    field("gpus", machine.gpus);
    field("gpu_bytes", machine.gpu_bytes);
    field("to_gpu", machine.link.to_gpus);
    field("from_gpu", machine.link.from_gpus);
    field("both_ways", machine.link.both_ways);
    field("latency", machine.latency);
    field("host_memory", machine.host_memory);
    field("between_gpus", machine.between_gpus);
}

Machine parsed(const std::string& name, std::string_view text) {
    const auto require = [&](bool holds, std::string_view what) {
        if (!holds) {
            throw Failure(Cause::usage, "{} is no machine: {}", name, what);
        }
    };
    Machine machine{name};
    try {
        const Json json = Json::parse(text);
        require(json.at("windrow_machine") == format_version, "it is of a later windrow");
        for_each_field(machine,
                       [&](const char* key, auto& member) { json.at(key).get_to(member); });
        for (const Json& task : json.at("tasks")) {
            const auto& entry = machine.times.entries.emplace_back(TaskTimes::Entry{
                task.at(0), task.at(1) == "gpu", task.at(2), task.at(3), task.at(4)});
            require(entry.rows >= 0 && entry.seconds >= 0 && entry.tasks > 0,
                    "a task has a negative figure");
        }
    } catch (const Json::exception& error) {
        require(false, error.what());
    }
    require(machine.gpus >= 0 && machine.gpus <= 16, "it may have up to 16 GPUs");
    require(machine.cores > machine.gpus && machine.cores <= 256,
            "it needs more cores than GPUs, and at most 256");
    require(machine.gpus == 0 ||
                (std::min({machine.link.to_gpus, machine.link.from_gpus, machine.link.both_ways,
                           machine.host_memory, machine.between_gpus}) > 0 &&
                 machine.latency >= 0 && machine.gpu_bytes > 0),
            "its links and its GPUs' memory must be above 0");
    return machine;
}

Machine with_gpus(Machine machine, int gpus) {
    machine.name += fmt::format("x{}", gpus);
    machine.description = fmt::format("h100 with {} GPUs", gpus);
    machine.assumed = "a core and a link of its own for each GPU, 200 GB/s of host memory for all "
                      "links, 300 GB/s between GPUs, and that the cores lose no speed to them";
    machine.cores += gpus - std::exchange(machine.gpus, gpus);
    machine.host_memory = 200e9;
    machine.between_gpus = 300e9;
    return machine;
}

} // namespace

runtime::Links Machine::links_of(int used_gpus) const {
    const auto of_all = [&](double each) { return std::min(each * used_gpus, host_memory); };
    return {of_all(link.to_gpus), of_all(link.from_gpus), of_all(link.both_ways)};
}

std::vector<Machine> known_machines() {
    const Machine h100 = parsed("h100", h100_json);
    return {h100, with_gpus(h100, 4), with_gpus(h100, 8)};
}

Machine machine_named(const std::string& name) {
    if (name.ends_with(".json")) {
        std::string text;
        File::open(name).read_all([&](std::string_view piece) { text += piece; });
        return parsed(name, text);
    }
    std::vector<std::string> names;
    for (Machine& machine : known_machines()) {
        if (names.emplace_back(machine.name) == name) {
            return std::move(machine);
        }
    }
    throw Failure(Cause::usage, "unknown machine '{}'; choose from {}, or give a .json file", name,
                  fmt::join(names, ", "));
}

Machine this_machine() {
    const std::vector<unsigned> nodes = runtime::gpu_nodes();
    Machine machine{.description = bench::describe_host(), .gpus = static_cast<int>(nodes.size())};
    machine.cores = std::max(runtime::topology().usable_cores, machine.gpus + 1);
    if (!nodes.empty()) {
        const runtime::Links all = runtime::measured_links();
        machine.assumed = "both_ways, host_memory";
        machine.gpu_bytes = static_cast<std::int64_t>(runtime::gpu_memory());
        machine.link = {all.to_gpus / machine.gpus, all.from_gpus / machine.gpus,
                        all.both_ways / machine.gpus};
        machine.latency = starpu_transfer_latency(STARPU_MAIN_RAM, nodes.front()) * 1e-6;
        machine.host_memory = all.both_ways;
        machine.between_gpus = nodes.size() > 1
                                   ? starpu_transfer_bandwidth(nodes[0], nodes[1]) * 1e6
                                   : machine.link.to_gpus;
    }
    return machine;
}

std::string machine_json(const Machine& machine) {
    std::string text = fmt::format("{{\n  \"windrow_machine\": {},\n", format_version);
    for_each_field(machine, [&](const char* key, const auto& member) {
        text += fmt::format("  \"{}\": {},\n", key, Json(member).dump());
    });
    std::vector<TaskTimes::Entry> entries = machine.times.entries;
    std::ranges::sort(entries, {}, [](auto& entry) { return entry.members(); });
    std::vector<std::string> tasks;
    tasks.reserve(entries.size());
    for (const auto& [kind, on_gpu, rows, seconds, count] : entries) {
        tasks.push_back(fmt::format("\n    [{}, \"{}\", {:.0f}, {:.3e}, {:.0f}]", Json(kind).dump(),
                                    on_gpu ? "gpu" : "core", rows, seconds, count));
    }
    return text + fmt::format("  \"tasks\": [{}\n  ]\n}}\n", fmt::join(tasks, ","));
}

} // namespace windrow::lab::simulation
