#include "src/cli/options.hpp"

#include <CLI/CLI.hpp>

#include "codelets/registry.hpp"
#include "config.h"
#include "src/cli/text_options.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;

// Declares the options of one command. Each one's text goes straight to a setter.
class Options {
public:
    Options(CLI::App& app, const std::string& name, const std::string& summary,
            const std::string& footer)
        : command_(*app.add_subcommand(name, summary)) {
        command_.footer(footer);
    }

    CLI::App& command() const { return command_; }
    void group(std::string name) { group_ = std::move(name); }

    CLI::Option* value(const std::string& names, const std::string& shape, const std::string& help,
                       const std::function<void(const std::string&)>& set) const {
        return command_.add_option_function<std::string>(names, set, help)
            ->option_text(shape)
            ->group(group_);
    }

    CLI::Option* count(const std::string& name, const std::string& help, std::int64_t least,
                       std::int64_t& target) const {
        return value(name, "N", help, [name, least, &target](const std::string& text) {
            target = parse_count(name, text, least);
        });
    }

    // Comma-separated, and repeatable.
    CLI::Option* list(const std::string& names, const std::string& shape, const std::string& help,
                      std::vector<std::string>& target) const {
        const auto set = [names, &target](const std::vector<std::string>& lists) {
            target = split_list(names.substr(0, names.find(',')), lists);
        };
        return command_.add_option_function<std::vector<std::string>>(names, set, help)
            ->allow_extra_args(false)
            ->option_text(shape)
            ->group(group_);
    }

    CLI::Option* flag(const std::string& name, const std::string& help,
                      const std::function<void()>& set) const {
        return command_.add_flag_callback(name, set, help)->group(group_);
    }

private:
    CLI::App& command_;
    std::string group_ = "Options";
};

Type parse_type(const std::string& text) {
#define WINDROW_NAME(name, T) #name,
    return parse_choice<Type>("--type", text, { WINDROW_TYPES(WINDROW_NAME) });
#undef WINDROW_NAME
}

std::int64_t parse_width(const std::string& text) {
    return text == "all" ? ops::endless : parse_count("the window width (-w)", text, 1);
}

void add_destination(Options& options, Destination& output) {
    options.group("Output");
    const CLI::App& command = options.command();
    options.value("-o,--output", "FILE",
                  "Write here, in the format of the extension; replaced only on success",
                  [&](const std::string& path) {
                      if (path.empty()) {
                          throw Failure(Cause::usage, "-o needs a file name");
                      }
                      output.path = path;
                      if (command.count("--to") == 0) {
                          output.format = io::format_to_write(path);
                      }
                  });
    options.value("--to", "FORMAT", "csv (default), tsv, npy or bin",
                  [&](const std::string& name) { output.format = io::format_named(name); });
}

// What reduce, rolling and bucket share.
void add_aggregation(Options& options, AggregateOptions& to) {
    options.command()
        .add_option("FILE", to.files,
                    "CSV, NPY or raw files, read as one series; default: standard input")
        ->option_text("...");
    options.group("Aggregates");
    options
        .list("-a,--aggregates", "AGGS",
              fmt::format("Any of {}", fmt::join(codelets::aggregate_names(), ", ")),
              to.query.aggregates)
        ->required();
    options.list("-c,--columns", "A,B", "By name or position from 1; default: every numeric one",
                 to.columns);
    options.value(
        "--min-count", "N",
        "Fewer values give a missing result; default: a rolling window's width, else 1",
        [&](const std::string& text) { to.query.min_count = parse_count("--min-count", text, 0); });
    options.count("--ddof", "var and std divide by n - N; default 1", 0, to.query.ddof);
    options.flag("--precise", "Compensated sums and means", [&] { to.query.precise = true; });

    options.group("Input");
    options.value("--from", "FORMAT", "csv, tsv, npy or bin; default: by extension and content",
                  [&](const std::string& name) { to.read.format = io::format_named(name); });
    options.value("--type", "TYPE",
                  "i32, u32, i64, u64, f32 or f64: of a raw file, or forced on text",
                  [&](const std::string& text) { to.read.type = parse_type(text); });
    add_text_options(options.command(), to.read);

    add_destination(options, to.output);

    options.group("Execution");
    options.value(
        "--device", "DEVICE", "auto (default), cpu, cuda or all", [&](const std::string& text) {
            to.device =
                parse_choice<runtime::Device>("--device", text, {"auto", "cpu", "cuda", "all"});
        });
    options.count("--partition-rows", "Rows per task, rounded up to a multiple of 4096", 1,
                  to.partition_rows);
    options.value("--stats", "FILE",
                  "How the work was split, as JSON; '-': a table on standard error",
                  [&](const std::string& path) { to.stats = path; });
}

void add_reduce(CLI::App& app, AggregateOptions& to) {
    Options options(app, "reduce", "Aggregate whole columns into one row",
                    "Example: windrow reduce data.csv -c price -a count,mean,std");
    add_aggregation(options, to);
}

void add_rolling(CLI::App& app, AggregateOptions& to) {
    Options options(app, "rolling", "Aggregate a sliding or expanding window for every row",
                    "Memory grows with the width, except for -w all.\n"
                    "Example: windrow rolling data.csv -c price -w 48 -a mean,max");
    engine::Window& window = to.query.window;
    options.command().preparse_callback([&](std::size_t) { window.shape = Shape::rolling; });
    options.group("Window");
    options
        .value("-w,--width", "WIDTH", "Rows in a window, or 'all' for an expanding one",
               [&](const std::string& text) { window.width = parse_width(text); })
        ->required();
    auto* const centre =
        options.flag("--center", "Centre the window; an even one leans to the past",
                     [&] { window.anchor = engine::Anchor::centred; });
    options
        .flag("--forward", "Start the window at its row",
              [&] { window.anchor = engine::Anchor::forward; })
        ->excludes(centre);
    options.value("--closed", "ENDS",
                  "right (default), left, both or neither; left omits the row itself",
                  [&](const std::string& text) {
                      window.closed = parse_choice<engine::Closed>(
                          "--closed", text, {"right", "left", "both", "neither"});
                  });
    options.count("--stride", "Emit only rows 0, N, 2N, ...", 1, window.step);
    add_aggregation(options, to);
}

void add_bucket(CLI::App& app, AggregateOptions& to) {
    Options options(app, "bucket", "Aggregate tumbling or hopping windows, one row each",
                    "Example: windrow bucket data.npy --every 1000 -a min,max");
    engine::Window& window = to.query.window;
    CLI::App& command = options.command();
    command.preparse_callback([&](std::size_t) { window.shape = Shape::bucket; });
    command.callback([&] { window.width = command.count("-w") > 0 ? window.width : window.step; });
    options.group("Window");
    options.count("--every", "Rows from one bucket's start to the next", 1, window.step)
        ->required();
    options.value("-w,--width", "WIDTH", "Rows in a bucket, or 'all' since row 0; default: --every",
                  [&](const std::string& text) { window.width = parse_width(text); });
    add_aggregation(options, to);
}

void add_generate(CLI::App& app, GenerateOptions& to) {
    Options options(app, "generate", "Write reproducible sample data",
                    "Example: windrow generate --rows 1e6 --pattern walk -o walk.npy");
    options.count("--rows", "Default 1000", 0, to.rows);
    options.count("--columns", "Default 1", 1, to.columns);
    options.value("--type", "TYPE", "i32, u32, i64, u64, f32 or f64 (default)",
                  [&](const std::string& text) { to.type = parse_type(text); });
    options.value("--pattern", "NAME", "uniform (default), normal, walk, ones or ramp",
                  [&](const std::string& text) {
                      to.pattern = parse_choice<Pattern>(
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
    add_destination(options, to.output);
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
    throw Failure(Cause::usage, "unknown {} '{}'; see 'windrow {} --help'",
                  unknown[0].starts_with('-') ? "option" : "argument", unknown[0],
                  app.get_subcommands()[0]->get_name());
}

} // namespace

Command parse_command_line(int argc, const char* const* argv) {
    CLI::App app("Rolling, tumbling and whole-column statistics on CPU cores and GPUs.", "windrow");
    app.set_version_flag("--version", "windrow " PACKAGE_VERSION);
    app.require_subcommand(0, 1);
    app.get_formatter()->column_width(26);
    app.footer("'windrow COMMAND --help' lists a command's options.\n"
               "Exit status: 0; 1 for bad data or a failed read or write; 2 for bad usage.");
    AggregateOptions aggregate;
    GenerateOptions generate;
    add_reduce(app, aggregate);
    add_rolling(app, aggregate);
    add_bucket(app, aggregate);
    add_generate(app, generate);
    app.add_subcommand("info", "Show the machine, the workers and how windrow was built");

    try {
        app.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
        return Text{std::string(version.what()) + "\n"};
    } catch (const CLI::CallForHelp&) {
        return Text{app.help()};
    } catch (const CLI::ParseError& error) {
        refuse_unknown_arguments(app);
        throw Failure(Cause::usage, "{}", error.what());
    }
    if (app.get_subcommands().empty()) {
        throw Failure(Cause::usage, "no command given\n\n{}", app.help());
    }
    if (app.got_subcommand("info")) {
        return InfoOptions{};
    }
    if (app.got_subcommand("generate")) {
        return generate;
    }
    return aggregate;
}

} // namespace windrow::cli
