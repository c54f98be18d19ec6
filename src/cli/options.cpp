#include "src/cli/options.hpp"

#include <unistd.h>

#include "config.h"
#include "src/cli/commands.hpp"
#include "src/cli/declare.hpp"
#include "src/cli/input_options.hpp"
#include "src/cli/process.hpp"
#include "src/exec/stream.hpp"

namespace windrow::cli {
namespace {

void add_generate(CLI::App& app, GenerateOptions& to) {
    Options options(app, "generate", "Write reproducible sample data",
                    "Example: windrow generate --rows 1e6 --pattern walk -o walk.npy");
    options.count("--rows", "Default 1000", 0, to.rows);
    options.count("--columns", "Default 1", 1, to.columns);
    options.value("--type", "TYPE", "i32, u32, i64, u64, f32 or f64 (default)",
                  [&](const std::string& text) { to.type = parse_type(text); });
    add_pattern(options, to);
    add_destination(options, to.output);
}

void add_describe(CLI::App& app, DescribeOptions& to) {
    Options options(app, "describe", "Show how files are read, and what their columns hold",
                    "Example: windrow describe data.csv");
    options.command().final_callback([&] {
        list_folders(to.files, to.read);
        to.memory = to.memory > 0 ? to.memory : engine::default_memory();
    });
    add_input(options, to.files, to.read);
    add_destination(options, to.output);
    options.group("Execution");
    add_memory(options, to.memory);
}

template <class Chosen> Command running(Chosen options) {
    return [options = std::move(options)] { run(options); };
}

CommandLine printing(std::string text) {
    return {[text = std::move(text)] { print(text); }};
}

// Said before anything else that is wrong, which is often only its consequence.
void refuse_unknown_arguments(const CLI::App& app) {
    const std::vector<std::string> unknown = app.remaining(true);
    if (unknown.empty()) {
        return;
    }
    if (app.get_subcommands().empty()) {
        std::vector<std::string> names;
        for (const CLI::App* command : app.get_subcommands({})) {
            names.push_back(command->get_name());
        }
        throw Failure(Cause::usage, "unknown command '{}'; choose from {}", unknown[0],
                      fmt::join(names, ", "));
    }
    std::string path = app.get_name();
    for (const CLI::App* command = &app; !command->get_subcommands().empty();) {
        command = command->get_subcommands()[0];
        path += " " + command->get_name();
    }
    throw Failure(Cause::usage, "unknown {} '{}'; see '{} --help'",
                  unknown[0].starts_with('-') ? "option" : "argument", unknown[0], path);
}

// Several ranks read only files.
void suit_to_ranks(CLI::App& command) {
    command.get_option("FILE")->required()->description(
        "CSV, JSON Lines, NPY, Parquet, Arrow or raw files, or folders of them, that all ranks "
        "see");
    command.get_option("-o")->description(
        "A file, as its extension says, or FOLDER/ for a part from each rank");
    command.get_option("--memory")
        ->description("Of each rank, such as 512M; default: its share of 3/4 of the host's");
    for (const char* const of_pipes : {"--lateness", "--late", "--idle"}) {
        command.get_option(of_pipes)->group("");
    }
    std::string footer = command.get_footer();
    command.footer(footer.replace(footer.find("windrow"), 7, "mpirun -n 4 windrow-mpi"));
}

} // namespace

Destination Destination::for_people() const {
    const bool terminal = !named && path == "-" && isatty(STDOUT_FILENO) != 0;
    return {path, terminal ? io::Format::table : format, named};
}

Type parse_type(const std::string& text) {
    return parse_choice<Type>("--type", text, ops::type_names);
}

void add_pattern(const Options& options, lab::Sample& to) {
    options.value("--pattern", "NAME", "uniform (default), normal, walk, ones or ramp",
                  [&](const std::string& text) {
                      to.pattern = parse_choice<lab::Pattern>(
                          "--pattern", text, {"uniform", "normal", "walk", "ones", "ramp"});
                  });
    options.value("--seed", "N", "Default 1",
                  [&](const std::string& text) { to.seed = parse_count("--seed", text, 0); });
    options.value("--missing", "SHARE", "The share of values to leave out, from 0 (default) to 1",
                  [&](const std::string& text) {
                      if (!CLI::detail::lexical_cast(text, to.missing) ||
                          !(to.missing >= 0 && to.missing <= 1)) {
                          throw Failure(Cause::usage, "--missing must be from 0 to 1, not '{}'",
                                        text);
                      }
                  });
}

void add_destination(Options& options, Destination& output) {
    options.group("Output");
    const CLI::App& command = options.command();
    options.value("-o,--output", "FILE",
                  "Write here, as the extension says (.csv.gz too); replaced only on success",
                  [&](const std::string& path) {
                      if (path.empty()) {
                          throw Failure(Cause::usage, "-o needs a file name");
                      }
                      output.path = path;
                      if (command.count("--to") == 0) {
                          output.format = io::format_to_write(path);
                          output.named = io::format_of_path(path).has_value();
                      }
                  });
    options.value("--to", "FORMAT",
                  "csv (default), table (at a terminal), tsv, jsonl, json, npy, bin, parquet, "
                  "arrow or arrows",
                  [&](const std::string& name) {
                      output.format = io::format_named(name);
                      output.named = true;
                  });
}

void add_device(const Options& options, runtime::Device& device) {
    options.value(
        "--device", "DEVICE", "auto (default), cpu, cuda or all", [&](const std::string& text) {
            device =
                parse_choice<runtime::Device>("--device", text, {"auto", "cpu", "cuda", "all"});
        });
}

CommandLine parse_command_line(int argc, const char* const* argv, Program program) {
    const bool alone = program == Program::windrow;
    CLI::App app("Rolling, tumbling and whole-column statistics on CPU cores and GPUs.",
                 alone ? "windrow" : "windrow-mpi");
    app.set_version_flag("--version", "windrow " PACKAGE_VERSION);
    app.require_subcommand(0, 1);
    app.get_formatter()->column_width(26);
    app.footer("'" + app.get_name() +
               " COMMAND --help' lists a command's options.\n"
               "Exit status: 0; 1 for bad data or a failed read or write; 2 for bad usage.");
    AggregateOptions aggregate;
    DescribeOptions describe;
    GenerateOptions generate;
    add_aggregate_commands(app, aggregate,
                           [&](Options& options) { add_execution(options, aggregate); });
    // Declaring the other commands would be a good part of a short run.
    Command sweep;
    Command bench;
    if (!alone) {
        std::ranges::for_each(app.get_subcommands({}), [](CLI::App* one) { suit_to_ranks(*one); });
    } else if (argc < 2 || app.get_subcommands([&](const CLI::App* command) {
                                  return command->get_name() == argv[1];
                              })
                               .empty()) {
        add_describe(app, describe);
        sweep = add_sweep(app, std::span(argv, argc).subspan(std::min(argc, 1)));
        add_generate(app, generate);
        bench = add_bench(app);
        app.add_subcommand("info", "Show the machine, the workers and how windrow was built");
    }

    try {
        app.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
        return printing(std::string(version.what()) + "\n");
    } catch (const CLI::CallForHelp&) {
        return printing(app.help());
    } catch (const CLI::ParseError& error) {
        refuse_unknown_arguments(app);
        throw Failure(Cause::usage, "{}", error.what());
    }
    if (app.get_subcommands().empty()) {
        throw Failure(Cause::usage, "no command given\n\n{}", app.help());
    }
    const std::string chosen = app.get_subcommands().front()->get_name();
    if (chosen == "sweep") {
        return {sweep};
    }
    if (chosen == "info") {
        return {running(InfoOptions{})};
    }
    if (chosen == "describe") {
        return {running(describe)};
    }
    if (chosen == "generate") {
        return {running(generate)};
    }
    if (chosen == "bench") {
        return {bench};
    }
    return {running(aggregate), aggregate};
}

} // namespace windrow::cli
