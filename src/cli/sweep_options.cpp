// The options of sweep.
#include "src/cli/declare.hpp"
#include "src/cli/sweep.hpp"

namespace windrow::cli {
namespace {

constexpr const char* generated_group = "Generated data (without a FILE)";

// A comma-separated list, whose items replace those of `target`.
template <class Item, class Parse>
void add_parsed_list(const Options& options, const std::string& name, const std::string& help,
                     std::vector<Item>& target, Parse parse) {
    options.repeated(name, "A,B", help, [=, &target](const std::vector<std::string>& lists) {
        target.clear();
        for (const std::string& text : split_list(name, lists)) {
            target.push_back(parse(text));
        }
    });
}

void add_lists(Options& options, SweepOptions& to) {
    lab::sweep::Design& design = to.design;
    options.group("Sweep");
    options.list("--policies", "A,B",
                 "Scheduling policies, or all; default: STARPU_SCHED or windrow", design.policies);
    options.list("--workers", "A,B",
                 "CPU+CUDA counts such as 15+1, or cpu, cuda or all; default: what there is",
                 to.mixes);
    add_parsed_list(options, "--partition-rows",
                    "Rows per task, rounded up to a multiple of 4096, or auto (default)",
                    design.partition_rows, [](const std::string& text) {
                        return text == "auto" ? 0 : parse_count("--partition-rows", text, 1);
                    });
    add_parsed_list(options, "--data", "Where rows and results are: host (default) or resident",
                    design.data, [](const std::string& text) {
                        return parse_choice<lab::sweep::Data>("--data", text, {"host", "resident"});
                    });
    options.count("--repeats", "Measured runs of each point; default 5", 1, design.repeats);
    options.value(
        "--warm-ups", "N",
        "Unmeasured runs before those; default: 1, or until models are calibrated",
        [&](const std::string& text) { design.warm_ups = parse_count("--warm-ups", text, 0); });
}

void add_sweep_options(Options& options, SweepOptions& to) {
    CLI::App& command = options.command();
    command.footer("All rows are held in memory. 'windrow sweep --help' has an example.");
    command.get_option("FILE")->description("As for the command itself; default: generated data");
    for (CLI::Option* const option : command.get_options()) {
        if (option->check_name("--keep") || option->get_name().starts_with("--at")) {
            command.remove_option(option);
        }
    }
    options.group(generated_group);
    options.count("--rows", "Default 2^24", 1, to.sample.rows);
    options.count("--column-count", "Default 1, named value; several are c1, c2, ...", 1,
                  to.sample.columns);
    add_pattern(options, to.sample);

    add_lists(options, to);
    add_memory(options, to.aggregate.memory);

    options.group("Output");
    options.path("--csv", "The table as CSV; '-': on standard output, in its place", to.csv);
    options.path("--chart", "A bar chart, as .svg", to.chart);
    options.path("--trace", "One more run of the last point, as .json (Perfetto) or .svg (Gantt)",
                 to.aggregate.trace);
}

void check_source(const CLI::App& command, const SweepOptions& options) {
    const bool generated = options.aggregate.files.empty();
    for (const CLI::Option* option : command.get_options()) {
        if (!generated && option->count() > 0 && option->get_group() == generated_group) {
            throw Failure(Cause::usage,
                          "{} describes generated data, so it does not go with a FILE",
                          option->get_name());
        }
    }
    if (generated && options.aggregate.selection.time) {
        throw Failure(Cause::usage, "--time needs a FILE, since generated data has no times");
    }
    if (options.sample.columns > static_cast<std::int64_t>(io::max_columns)) {
        throw Failure(Cause::usage, "--column-count must be at most {}", io::max_columns);
    }
}

} // namespace

Command add_sweep(CLI::App& app) {
    const auto to = std::make_shared<SweepOptions>();
    const Options options(
        app, "sweep", "Time a query under several policies, workers and partition sizes",
        "'windrow sweep COMMAND --help' lists the options.\n"
        "Example: windrow sweep reduce -a sum --rows 2^26 --policies windrow,lws,dmda");
    CLI::App& sweep = options.command();
    sweep.require_subcommand(0, 1);
    add_aggregate_commands(sweep, to->aggregate,
                           [&](Options& query) { add_sweep_options(query, *to); });
    sweep.final_callback([&sweep, &chosen = *to] {
        if (sweep.get_subcommands().empty()) {
            throw Failure(Cause::usage, "sweep needs a command: reduce, rolling or bucket");
        }
        check_source(*sweep.get_subcommands().front(), chosen);
    });
    return [to] { run(*to); };
}

} // namespace windrow::cli
