// The options of rolling --at.
#include "src/cli/declare.hpp"
#include "src/cli/input_options.hpp"

namespace windrow::cli {
namespace {

constexpr std::array needing_at{"--at-time", "--at-by", "--at-time-unit", "--at-options"};

void parse_reading(const std::string& text, io::ReadOptions& to) {
    CLI::App app;
    Options options(app, "at", "", "");
    std::vector<std::string> words;
    add_input(options, words, to);
    try {
        options.command().parse(text);
    } catch (const CLI::ParseError& error) {
        throw Failure(Cause::usage, "--at-options takes those that say how a file is written: {}",
                      error.what());
    }
    if (!words.empty()) {
        throw Failure(Cause::usage, "--at-options takes only options, not '{}'", words.front());
    }
}

} // namespace

void add_at(Options& options, AtOptions& to) {
    const auto read_later = [](const std::string& /*text*/) {};
    options.group("Windows at another table's times");
    options.repeated("--at", "FILE",
                     "One result for each of its rows, after its columns; repeatable",
                     [&](const std::vector<std::string>& paths) { to.files = paths; });
    options.value("--at-time", "COLUMN", "Its time or position; default: as the input's",
                  [&](const std::string& name) { to.selection.time = name; });
    options.list("--at-by", "A,B", "Its keys; default: as --by", to.selection.keys);
    options.value("--at-time-unit", "UNIT", "Of its time; default: as --time-unit",
                  [&](const std::string& text) {
                      to.read.time_unit = engine::parse_time_unit("--at-time-unit", text);
                  });
    options.value("--at-options", "'...'", "How it is written, such as '--day-first --decimal ,'",
                  read_later);
}

void complete_at(const CLI::App& command, AggregateOptions& options) {
    AtOptions& at = options.at;
    options.query.at = !at.files.empty();
    if (!options.query.at) {
        for (const char* const option : needing_at) {
            if (command.count(option) > 0) {
                throw Failure(Cause::usage, "{} needs another table; name it with --at", option);
            }
        }
        return;
    }
    if (!options.selection.time) {
        throw Failure(Cause::usage, "--at needs a time column; name it with --time");
    }
    if (std::ranges::count(at.files, "-") > 0 &&
        (options.files.empty() || std::ranges::count(options.files, "-") > 0)) {
        throw Failure(Cause::usage, "the input and --at cannot both be standard input");
    }
    if (options.query.clock().along && at.read.time_unit) {
        throw Failure(Cause::usage, "--along excludes --at-time-unit");
    }
    at.selection.keys = at.selection.keys.empty() ? options.query.by : at.selection.keys;
    if (at.selection.keys.size() != options.query.by.size()) {
        throw Failure(Cause::usage, "--at-by must name as many keys as --by, which has {}",
                      options.query.by.size());
    }
    at.selection.time = at.selection.time ? at.selection.time : options.selection.time;
    at.selection.named = options.query.at_columns();
    at.selection.keep = true;
    options.selection.keep = false;

    // --time-unit may be meant for only one of the two.
    options.read.unit_of_numbers = at.read.unit_of_numbers = true;
    at.read.time_unit = at.read.time_unit ? at.read.time_unit : options.read.time_unit;
    at.read.text.strict = options.read.text.strict;
    at.read.text.bad_rows = options.read.text.bad_rows;
    parse_reading(command.get_option("--at-options")->as<std::string>(), at.read);
    list_folders(at.files, at.read);
}

} // namespace windrow::cli
