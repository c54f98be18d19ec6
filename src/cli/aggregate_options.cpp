// The options of reduce, rolling and bucket.
#include "codelets/registry.hpp"
#include "src/cli/declare.hpp"
#include "src/cli/input_options.hpp"
#include "src/cli/text_uses.hpp"
#include "src/exec/stream.hpp"
#include "src/plan/aggregates.hpp"

namespace windrow::cli {
namespace {

using engine::Shape;

// Less than this would not hold the rows of a task for each worker.
constexpr std::int64_t least_memory = 1 << 20;

// Throws unless it is a duration, or a length along a position.
engine::Duration length_of(const CLI::App& command, const char* option, const std::string& text) {
    return engine::parse_length(option, text, command.count("--along") > 0);
}

// A number of rows ends in a digit, and a duration in its unit.
bool counts_rows(const CLI::App& command, const std::string& text) {
    return command.count("--along") == 0 &&
           (text.empty() || std::isalpha(static_cast<unsigned char>(text.back())) == 0);
}

void parse_width(const CLI::App& command, const std::string& text, engine::Window& window) {
    constexpr const char* option = "the window width (-w)";
    if (counts_rows(command, text)) {
        window.width = parse_count(option, text, 1);
    } else {
        engine::set_width(window, option, text, command.count("--along") > 0);
    }
}

void add_filter(const Options& options, const std::string& name, const std::string& help,
                std::optional<engine::Term>& to) {
    options.value(name, "EXPR", help,
                  [&to](const std::string& text) { to = engine::parse_expression(text); });
}

void add_aggregates(const Options& options, engine::Query& query) {
    const std::string help = fmt::format(
        "Definitions, such as 'vol=std(ret) over 30min', or a list; repeatable. Any of {}",
        fmt::join(codelets::aggregate_names(), ", "));
    options
        .repeated("-a,--aggregates", "AGGS", help,
                  [&query](const std::vector<std::string>& texts) {
                      std::vector<std::string> lists;
                      for (const std::string& text : texts) {
                          if (engine::holds_definitions(text)) {
                              std::ranges::move(engine::parse_definitions(text),
                                                std::back_inserter(query.definitions));
                          } else {
                              lists.push_back(text);
                          }
                      }
                      query.aggregates = split_list("-a", lists);
                  })
        ->required();
}

void add_closed(const Options& options, const std::string& help, engine::Window& window) {
    options.value("--closed", "ENDS", help, [&window](const std::string& text) {
        window.close(
            parse_choice<engine::Closed>("--closed", text, {"right", "left", "both", "neither"}));
    });
}

void add_definitions(const Options& options, const std::string& names, const std::string& help,
                     std::vector<engine::Definition>& to) {
    options.repeated(names, "NAME=EXPR", help, [&to](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) {
            const std::vector<engine::Definition> parsed = engine::parse_definitions(text);
            to.insert(to.end(), parsed.begin(), parsed.end());
        }
    });
}

void add_table(Options& options, AggregateOptions& to) {
    options.group("Keys and time");
    options.list("--by", "A,B", "Key columns or -e columns; each key is a series of its own",
                 to.query.by);
    auto* const time = options.value(
        "--time", "COLUMN", "Windows follow its order, and can be durations; DATE,TIME joins two",
        [&](const std::string& name) { to.selection.time = name; });
    auto* const along =
        options
            .value("--along", "COLUMN",
                   "In place of --time, a position such as a depth; widths are in its unit",
                   [&](const std::string& name) {
                       to.selection.time = name;
                       to.read.time_unit = 1;
                   })
            ->excludes(time);
    options
        .value("--time-unit", "UNIT", "s, ms, us or ns: what a time that is a number counts",
               [&](const std::string& text) {
                   to.read.time_unit = engine::parse_time_unit("--time-unit", text);
               })
        ->excludes(along);
    options
        .value("--tz", "ZONE", "The zone of calendar steps, and of times without an offset",
               [&](const std::string& name) { to.times.zone.emplace(name); })
        ->excludes(along);
    options.value(
        "--ambiguous", "WHICH", "A local time that occurs twice: infer (default), earlier or later",
        [&](const std::string& text) {
            to.times.ambiguous =
                parse_choice<io::Ambiguous>("--ambiguous", text, {"infer", "earlier", "later"});
        });
    options.value("--lateness", "TIME", "How far out of order a pipe's rows may be; default 0",
                  [&, &command = options.command()](const std::string& text) {
                      to.lateness = length_of(command, "--lateness", text);
                  });
    options.value("--late", "ACTION", "For a row that is later still: error (default) or drop",
                  [&](const std::string& text) {
                      to.drop_late = parse_choice<bool>("--late", text, {"error", "drop"});
                  });
    options
        .value("--idle", "TIME", "After this long without a row, time goes on with the clock",
               [&](const std::string& text) {
                   to.idle = engine::parse_duration("--idle", text);
                   if (!to.idle->positive()) {
                       throw Failure(Cause::usage, "--idle must be longer than zero");
                   }
               })
        ->excludes(along);
    options.value("--expire", "TIME", "A key without a row for longer than this begins anew",
                  [&, &command = options.command()](const std::string& text) {
                      to.query.expire = length_of(command, "--expire", text);
                  });
}

// Each width has the other settings of the window.
void complete_rolling(const CLI::App& command, engine::Query& query) {
    std::vector<std::pair<std::string, engine::Window>> widths;
    for (const std::string& text : split_list("-w", command.get_option("-w")->results())) {
        parse_width(command, text, widths.emplace_back(text, query.window).second);
    }
    query.use_widths(std::move(widths));
}

void complete_selection(const engine::Query& query, io::Selection& selection) {
    selection.keys = query.by;
    selection.all_values = selection.values.empty() && query.takes_all_columns();
    selection.takes_text = std::ranges::all_of(query.aggregates, engine::takes_text);
    for (auto* const names : {&selection.keys, &selection.values}) {
        std::erase_if(*names, [&](const std::string& name) { return query.computes(name); });
    }
    selection.named = query.named_columns();
    find_text_uses(query, selection);
}

// What follows from several options together.
void complete(const CLI::App& command, AggregateOptions& to) {
    engine::Window& window = to.query.window;
    if (window.shape == Shape::rolling) {
        complete_rolling(command, to.query);
    }
    if (window.shape == Shape::bucket && !window.gap) {
        if (command.count("--every") == 0) {
            throw CLI::RequiredError("--every or --gap");
        }
        if (command.count("-w") == 0) {
            window.span = window.every;
            window.width = window.every ? window.width : window.step;
        }
    }
    to.query.keys = to.query.by.size();
    to.memory = to.memory > 0 ? to.memory : engine::default_memory();
    if (to.selection.time) {
        to.query.timing.emplace().zone = to.times.zone;
        to.query.timing->along = command.count("--along") > 0;
        engine::ticks_of(to.lateness, *to.query.timing);
    }
    if (command.get_option_no_throw("--at") != nullptr) {
        complete_at(command, to);
    }
    complete_selection(to.query, to.selection);
    find_text_uses(to.query, to.at.selection);
    to.selection.decodes_labels = to.at.selection.decodes_labels = to.plot.has_value();
    list_folders(to.files, to.read);
    if (to.selection.time) {
        return;
    }
    if (window.over_time()) {
        throw Failure(Cause::usage, "a window over time needs a time column; name it with --time");
    }
    for (const char* const option :
         {"--time-unit", "--tz", "--ambiguous", "--lateness", "--late", "--idle", "--expire"}) {
        if (command.count(option) > 0 &&
            !(option == std::string_view("--tz") && to.query.has_terms())) {
            throw Failure(Cause::usage, "{} needs a time column; name it with --time", option);
        }
    }
}

// What reduce, rolling and bucket share.
void add_aggregation(Options& options, AggregateOptions& to) {
    options.command().final_callback(
        [&to, &command = options.command()] { complete(command, to); });
    options.group("Aggregates");
    add_aggregates(options, to.query);
    options.list("-c,--columns", "A,B", "By name or position from 1; default: every numeric one",
                 to.selection.values);
    add_definitions(options, "-e,--expression",
                    "A computed value column, such as 'r=a*b/c+d'; repeatable",
                    to.query.expressions);
    add_definitions(
        options, "--then",
        "A column computed from the results, and a rolling window's own row; repeatable",
        to.query.then);
    add_filter(options, "--where", "Only input rows for which this holds, such as \"side=='buy'\"",
               to.query.where);
    add_filter(options, "--having", "Only result rows for which this holds", to.query.having);
    options.value(
        "--min-count", "N",
        "Fewer values give a missing result; default: a rolling window's width, else 1",
        [&](const std::string& text) { to.query.min_count = parse_count("--min-count", text, 0); });
    options.count("--ddof", "var, std and cov divide by n - N; default 1", 0, to.query.ddof);
    options.flag("--precise", "Compensated sums and means", [&] { to.query.precise = true; });

    add_table(options, to);

    add_input(options, to.files, to.read);
}

Options add_reduce(CLI::App& app, AggregateOptions& to) {
    Options options(app, "reduce", "Aggregate whole columns into one row",
                    "Example: windrow reduce data.csv -c price -a count,mean,std");
    add_aggregation(options, to);
    return options;
}

Options add_rolling(CLI::App& app, AggregateOptions& to) {
    Options options(app, "rolling", "Aggregate a sliding or expanding window for every row",
                    "Memory grows with the width, except for -w all.\n"
                    "Example: windrow rolling data.csv -c price -w 48 -a mean,max");
    engine::Window& window = to.query.window;
    options.command().preparse_callback([&](std::size_t) { window.shape = Shape::rolling; });
    options.group("Window");
    options.value("-w,--width", "WIDTH,...",
                  "Rows, a duration such as 5min or inf, or 'all' for an expanding window",
                  [](const std::string& /*read later*/) {});
    auto* const centre =
        options.flag("--center", "Centre the window; an even one leans to the past",
                     [&] { window.anchor = engine::Anchor::centred; });
    options
        .flag("--forward", "Start the window at its row",
              [&] { window.anchor = engine::Anchor::forward; })
        ->excludes(centre);
    add_closed(options, "right (default), left, both or neither; left omits the row itself",
               window);
    options.count("--stride", "Emit only rows 0, N, 2N, ...", 1, window.step);
    options.flag("--keep", "Copy every input column to the output",
                 [&] { to.selection.keep = true; });
    add_aggregation(options, to);
    add_at(options, to.at);
    return options;
}

Options add_bucket(CLI::App& app, AggregateOptions& to) {
    Options options(app, "bucket",
                    "Aggregate tumbling or hopping windows, or sessions, one row each",
                    "Example: windrow bucket log.csv --time ts --by host --every 1h -a count,mean");
    engine::Window& window = to.query.window;
    options.command().preparse_callback([&](std::size_t) { window.shape = Shape::bucket; });
    options.group("Window");
    auto* const every =
        options.value("--every", "STEP", "Rows, or a duration, from one bucket's start to the next",
                      [&, &command = options.command()](const std::string& text) {
                          if (counts_rows(command, text)) {
                              window.step = parse_count("--every", text, 1);
                          } else {
                              window.every = length_of(command, "--every", text);
                          }
                      });
    auto* const width = options.value("-w,--width", "WIDTH",
                                      "Of a bucket, or 'all' since the first row; default: --every",
                                      [&, &command = options.command()](const std::string& text) {
                                          parse_width(command, text, window);
                                      });
    options.value("--offset", "TIME",
                  "Shift buckets from their alignment to 1970-01-01, or to Monday",
                  [&, &command = options.command()](const std::string& text) {
                      window.offset = length_of(command, "--offset", text);
                  });
    add_closed(options, "left (default): [start, end) in time; right: (start, end]", window);
    options.flag("--fill", "Also list the empty buckets between a key's first and last",
                 [&] { window.fill = true; });
    options
        .value("--gap", "TIME", "Sessions, which end when no row comes for longer than this",
               [&, &command = options.command()](const std::string& text) {
                   window.gap = length_of(command, "--gap", text);
               })
        ->excludes(every)
        ->excludes(width);
    add_aggregation(options, to);
    return options;
}

} // namespace

void add_memory(const Options& options, std::int64_t& memory) {
    options.value("--memory", "SIZE",
                  "The memory budget, such as 512M; default: 3/4 of the machine's",
                  [&](const std::string& text) {
                      memory = parse_size("--memory", text);
                      if (memory < least_memory) {
                          throw Failure(Cause::usage, "--memory must be at least 1M, not {}", text);
                      }
                  });
}

void add_execution(Options& options, AggregateOptions& to) {
    add_destination(options, to.output);
    options.path("--plot", "Draw the results as .svg, or with '-' in the terminal in their place",
                 to.plot);

    options.group("Execution");
    add_device(options, to.device);
    options.count("--partition-rows", "Rows per task, rounded up to a multiple of 4096", 1,
                  to.partition_rows);
    add_memory(options, to.memory);
    options.path("--stats", "How the work was split, as JSON; '-': a table on standard error",
                 to.stats);
    options.path("--trace", "Every task and transfer, as .json (Perfetto) or .svg (Gantt)",
                 to.trace);
    options.path("--graph", "The task graph, as .dot (Graphviz)", to.graph);
}

void add_aggregate_commands(CLI::App& app, AggregateOptions& to,
                            const std::function<void(Options&)>& add_more) {
    for (const auto add_command : {add_reduce, add_rolling, add_bucket}) {
        Options options = add_command(app, to);
        add_more(options);
    }
}

} // namespace windrow::cli
