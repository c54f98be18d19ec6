#include "src/cli/sweep.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/overwrites.hpp"
#include "src/cli/process.hpp"
#include "src/cli/progress.hpp"
#include "src/cli/trace_files.hpp"
#include "src/cli/values.hpp"
#include "src/lab/sweep/chart.hpp"
#include "src/lab/sweep/summary.hpp"

namespace windrow::cli {
namespace {

using lab::simulation::Machine;
using lab::sweep::Findings;
using lab::sweep::Point;
using lab::sweep::Status;

std::vector<SweptQuery*> queries_of(SweepOptions& options) {
    std::vector all{&options.first};
    for (SweptQuery& other : options.others) {
        all.push_back(&other);
    }
    return all;
}

bool has_standard_input() {
    struct stat input {};
    return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
}

void check_sweep_files(const SweepOptions& options, std::vector<std::string> inputs) {
    if (options.chart && !has_extension(*options.chart, ".svg")) {
        throw Failure(Cause::usage, "--chart needs an .svg file, not '{}'", *options.chart);
    }
    if (options.calibration && !options.calibration->ends_with(".json")) {
        throw Failure(Cause::usage, "--calibrate needs a .json file, not '{}'",
                      *options.calibration);
    }
    if (options.csv == "-" && options.runs == "-") {
        throw Failure(Cause::usage, "--csv and --runs cannot both go to standard output");
    }
    if (options.design.machine && options.design.machine->name.ends_with(".json")) {
        inputs.push_back(options.design.machine->name);
    }
    check_overwrites(inputs, "-",
                     {{"--csv", options.csv},
                      {"--runs", options.runs},
                      {"--chart", options.chart},
                      {"--calibrate", options.calibration},
                      {"--trace", options.first.aggregate.trace},
                      {"--graph", options.first.aggregate.graph}});
}

std::string for_a_shell(std::string_view word) {
    const auto is_plain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
               std::string_view("+,-./:=@^_").find(c) != std::string_view::npos;
    };
    std::string quoted = "'";
    for (const char c : word) {
        quoted += c == '\'' ? "'\\''" : std::string(1, c);
    }
    return !word.empty() && std::ranges::all_of(word, is_plain) ? std::string(word) : quoted + "'";
}

lab::sweep::Provenance provenance_of(const SweepOptions& options) {
    lab::sweep::Provenance provenance{"windrow", {}};
    for (const std::string& argument : options.arguments) {
        provenance.command += " " + for_a_shell(argument);
    }
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const std::string name(text.substr(0, text.find('=')));
        const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
        if (std::ranges::any_of(std::array{"STARPU_", "WINDROW_", "OMP_", "CUDA_VISIBLE_"},
                                begins) &&
            std::ranges::count(options.design.variables, name, &lab::sweep::Variable::name) == 0) {
            provenance.variables.push_back(
                name + "=" + for_a_shell(text.substr(std::min(name.size() + 1, text.size()))));
        }
    }
    std::ranges::sort(provenance.variables);
    return provenance;
}

// An earlier description keeps its figures, which its owner may have corrected.
std::string calibrated(std::optional<Machine> machine, const Findings& findings) {
    const Point& widest = *std::ranges::max_element(findings.points, {}, [](const Point& point) {
        return std::pair(point.first.machine.gpus, point.first.machine.cores);
    });
    machine = machine.value_or(widest.first.machine);
    for (const Point& point : findings.points) {
        machine->times.add(point.first.times);
    }
    return machine_json(*machine);
}

Findings measure_with_progress(const SweepOptions& options, const lab::sweep::Supplies& supplies) {
    const AggregateOptions& aggregate = options.first.aggregate;
    Progress progress(true);
    return lab::sweep::measure(
        options.design, supplies, aggregate.trace || aggregate.graph,
        {[&](double share, std::int64_t rows) { progress.show("measuring", rows, share); },
         [&](const std::string& message) {
             progress.clear();
             notice(message);
         }});
}

} // namespace

void run(SweepOptions options) {
    const lab::sweep::Design& design = options.design;
    const std::vector<SweptQuery*> queries = queries_of(options);
    std::vector<std::string> inputs;
    for (const SweptQuery* query : queries) {
        query->aggregate.query.check();
        inputs.insert(inputs.end(), query->aggregate.files.begin(), query->aggregate.files.end());
    }
    check_variables(options);
    check_sweep_files(options, inputs);
    std::error_code absent;
    const std::optional<Machine> calibrated_before =
        options.calibration && std::filesystem::file_size(*options.calibration, absent) > 0 &&
                !absent
            ? std::optional(lab::simulation::machine_named(*options.calibration))
            : std::nullopt;
    TraceFiles traces(options.first.aggregate);
    auto csv = opened<io::OutputFile>(options.csv);
    auto runs = opened<io::OutputFile>(options.runs);
    auto chart = opened<io::OutputFile>(options.chart);
    auto calibration = opened<io::OutputFile>(options.calibration);

    Rereadable files;
    for (SweptQuery* query : queries) {
        files.keep(query->aggregate);
    }
    const auto load = [&](bool again) {
        std::vector<lab::sweep::Workload> workloads;
        for (const SweptQuery* query : queries) {
            if (again || !workloads.empty()) {
                leave_notices_to_others();
            }
            files.rewind();
            workloads.push_back(load_workload(*query));
        }
        return workloads;
    };
    const Findings findings = measure_with_progress(
        options, {[&] { return mixes_of(options); }, [&] { return policies_of(options); }, load});

    if (inputs.empty() && has_standard_input()) {
        notice("timed generated rows; give - to read standard input");
    }
    if (design.machine) {
        notice(fmt::format(
            "these times are simulated, on {}{}{}", design.machine->description,
            design.machine->assumed.empty() ? "" : "; assumed: ", design.machine->assumed));
    }
    const lab::Report summary = summary_of(design, findings);
    print(options.csv == "-" || options.runs == "-" ? "" : summary.table());
    check_agreement(design, findings);
    const auto write = [](std::optional<io::OutputFile>& file, const auto& text) {
        if (file) {
            file->file().write(text());
            commit(*file);
        }
    };
    write(csv, [&] { return summary.csv(); });
    write(runs, [&] { return runs_of(design, findings, provenance_of(options)).csv(); });
    write(chart, [&] { return chart_svg(design, findings); });
    const auto lost = std::ranges::count_if(
        findings.points, [](const Point& point) { return point.status != Status::ok; });
    if (lost < std::ssize(findings.points)) {
        write(calibration, [&] { return calibrated(calibrated_before, findings); });
    }
    if (findings.schedule) {
        traces.write({&*findings.schedule, 1});
        traces.commit();
    }
    if (lost > 0) {
        throw Failure(Cause::system, "{} of {} points failed or hung", lost,
                      findings.points.size());
    }
}

} // namespace windrow::cli
