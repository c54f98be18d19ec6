// The options of sweep.
#include "src/cli/declare.hpp"
#include "src/cli/sweep.hpp"
#include "src/lab/simulation/simulate.hpp"

namespace windrow::cli {
namespace {

using lab::sweep::all_at_once;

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

std::int64_t parse_rate(const std::string& text) {
    return text == "max" ? lab::sweep::highest_rate : parse_count("--rate", text, 1);
}

void add_axes(Options& options, SweepOptions& to) {
    lab::sweep::Design& design = to.design;
    options.group("Sweep");
    options.list("--policies", "A,B",
                 "Scheduling policies, or all; default: STARPU_SCHED or windrow", to.policies);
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
    options.repeated("--env", "NAME=A,B", "Values of a StarPU variable; repeatable",
                     [&](const std::vector<std::string>& texts) {
                         std::ranges::transform(texts, std::back_inserter(design.variables),
                                                parse_variable);
                     });
    add_parsed_list(options, "--rate",
                    "Feed a stream this many rows a second, or max, and time its results",
                    design.rates, parse_rate);
}

void add_method(Options& options, lab::sweep::Design& design) {
    options.group("Method");
    options.repeated("--also", "'COMMAND ...'",
                     "Another query that runs at the same time; repeatable",
                     [](const std::vector<std::string>& /*parsed once the first is known*/) {});
    options.value(
        "--machine", "NAME", "Simulate one that 'windrow info' lists, or one in a .json file",
        [&](const std::string& name) { design.machine = lab::simulation::machine_named(name); });
    options.count("--repeats", "Measured runs of each point; default 5", 1, design.repeats);
    options.value(
        "--warm-ups", "N",
        "Unmeasured runs in each turn; default: 1, or until models are calibrated",
        [&](const std::string& text) { design.warm_ups = parse_count("--warm-ups", text, 0); });
    options.value("--timeout", "SECONDS", "A point hangs if no task ends for so long; default 30",
                  [&](const std::string& text) {
                      constexpr std::int64_t a_year = 365 * 86'400;
                      design.timeout =
                          std::chrono::seconds(std::min(parse_count("--timeout", text, 1), a_year));
                  });
}

void add_source(Options& options, SweptQuery& to) {
    CLI::App& command = options.command();
    command.get_option("FILE")->description("As for the command itself; default: generated data");
    for (CLI::Option* const option : command.get_options()) {
        if (option->check_name("--keep") || option->get_name().starts_with("--at")) {
            command.remove_option(option);
        }
    }
    options.group(generated_group);
    options.count("--rows", "Default 2^24, or a second's worth of --rate", 1, to.sample.rows);
    options.count("--column-count", "Default 1, named value; several are c1, c2, ...", 1,
                  to.sample.columns);
    add_pattern(options, to.sample);
}

void add_sweep_options(Options& options, SweepOptions& to) {
    options.command().footer("All rows are held in memory. 'windrow sweep --help' has an example.");
    add_source(options, to.first);
    add_axes(options, to);
    add_method(options, to.design);
    add_memory(options, to.first.aggregate.memory);

    options.group("Output");
    options.path("--csv", "The table as CSV; '-': on standard output, in its place", to.csv);
    options.path("--runs", "The same for every repeat, with what it takes to repeat it", to.runs);
    options.path("--chart", "A bar chart, as .svg", to.chart);
    options.path("--trace", "One more run of the last point, as .json (Perfetto) or .svg (Gantt)",
                 to.first.aggregate.trace);
    options.path("--graph", "The task graph of that run, as .dot (Graphviz)",
                 to.first.aggregate.graph);
    options.path("--calibrate", "Add the tasks' times to a .json file for --machine",
                 to.calibration);
}

const CLI::Option* describes_sample(const CLI::App& command) {
    const auto given = command.get_options([](const CLI::Option* option) {
        return option->count() > 0 && option->get_group() == generated_group;
    });
    return given.empty() ? nullptr : given.front();
}

void check_source(const CLI::App& command, const SweptQuery& query) {
    const bool generated = query.aggregate.files.empty();
    if (const CLI::Option* const option = describes_sample(command);
        !generated && option != nullptr) {
        throw Failure(Cause::usage, "{} describes generated data, so it does not go with a FILE",
                      option->get_name());
    }
    if (generated && query.aggregate.selection.time) {
        throw Failure(Cause::usage, "--time needs a FILE, since generated data has no times");
    }
    if (query.sample.columns > static_cast<std::int64_t>(io::max_columns)) {
        throw Failure(Cause::usage, "--column-count must be at most {}", io::max_columns);
    }
}

// One that names no data has that of the first.
SweptQuery parse_also(const std::string& text, const SweptQuery& first) {
    SweptQuery query;
    query.sample = first.sample;
    query.sample.type = first.aggregate.read.type.value_or(query.sample.type);
    query.aggregate.memory = first.aggregate.memory;
    CLI::App app;
    app.require_subcommand(0, 1);
    add_aggregate_commands(app, query.aggregate, [&](Options& options) {
        add_source(options, query);
        options.group("Sweep");
        options.value("--rate", "N", "",
                      [&](const std::string& rate) { query.rate = parse_rate(rate); });
    });
    try {
        try {
            app.parse(text, false);
        } catch (const CLI::ParseError& error) {
            throw Failure(Cause::usage, "{}", error.what());
        }
        if (app.get_subcommands().empty()) {
            throw Failure(Cause::usage, "it must begin with reduce, rolling or bucket");
        }
        const CLI::App& command = *app.get_subcommands().front();
        if (AggregateOptions& own = query.aggregate;
            own.files.empty() && describes_sample(command) == nullptr) {
            own.files = first.aggregate.files;
            own.read.has_folders = first.aggregate.read.has_folders;
        }
        check_source(command, query);
    } catch (const Failure& failure) {
        throw Failure(failure.cause(), "--also '{}': {}", text, failure.what());
    }
    return query;
}

void check_method(const SweepOptions& options) {
    const lab::sweep::Design& design = options.design;
    const bool streams = design.rates.front() != all_at_once ||
                         std::ranges::any_of(options.others, [](const SweptQuery& other) {
                             return other.rate.has_value();
                         });
    const bool resident = std::ranges::count(design.data, lab::sweep::Data::resident) > 0;
    const auto refuse = [](bool both, const char* one, const char* other) {
        if (both) {
            throw Failure(Cause::usage, "{} does not go with {}", one, other);
        }
    };
    refuse(streams && resident, "--rate", "--data resident");
    refuse(design.machine && streams, "--machine", "--rate");
    refuse(design.machine && resident, "--machine", "--data resident");
    refuse(design.machine && options.calibration, "--machine", "--calibrate");
    if (design.machine && !lab::simulation::find_simulator()) {
        throw Failure(Cause::system, "--machine needs windrow-sim, which this build lacks; run "
                                     "scripts/setup-simgrid");
    }
}

void complete_sweep(const CLI::App& command, SweepOptions& to) {
    for (const std::int64_t rate : to.design.rates) {
        if (rate > 0 && command.count("--rows") == 0) {
            to.first.sample.rows = std::min(to.first.sample.rows, rate);
        }
    }
    check_source(command, to.first);
    for (const std::string& text : command.get_option("--also")->results()) {
        to.others.push_back(parse_also(text, to.first));
    }
    check_method(to);
}

} // namespace

Command add_sweep(CLI::App& app, std::span<const char* const> arguments) {
    const auto to = std::make_shared<SweepOptions>();
    to->arguments.assign(arguments.begin(), arguments.end());
    const Options options(
        app, "sweep", "Time a query under several policies, workers and partition sizes",
        "'windrow sweep COMMAND --help' lists the options.\n"
        "Example: windrow sweep reduce -a sum --rows 2^26 --policies windrow,lws,dmda");
    CLI::App& sweep = options.command();
    sweep.require_subcommand(0, 1);
    add_aggregate_commands(sweep, to->first.aggregate,
                           [&](Options& query) { add_sweep_options(query, *to); });
    sweep.final_callback([&sweep, &chosen = *to] {
        if (sweep.get_subcommands().empty()) {
            throw Failure(Cause::usage, "sweep needs a command: reduce, rolling or bucket");
        }
        complete_sweep(*sweep.get_subcommands().front(), chosen);
    });
    return [to] { run(*to); };
}

} // namespace windrow::cli
