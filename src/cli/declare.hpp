// Declares commands and their options to CLI11.
#pragma once

#include <span>

#include <CLI/CLI.hpp>

#include "src/cli/options.hpp"
#include "src/cli/values.hpp"

namespace windrow::cli {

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

    CLI::Option* path(const std::string& name, const std::string& help,
                      std::optional<std::string>& target) const {
        return value(name, "FILE", help, [&target](const std::string& text) { target = text; });
    }

    CLI::Option* repeated(const std::string& names, const std::string& shape,
                          const std::string& help,
                          const std::function<void(const std::vector<std::string>&)>& set) const {
        return command_.add_option_function<std::vector<std::string>>(names, set, help)
            ->allow_extra_args(false)
            ->option_text(shape)
            ->group(group_);
    }

    // Comma-separated, and repeatable.
    CLI::Option* list(const std::string& names, const std::string& shape, const std::string& help,
                      std::vector<std::string>& target) const {
        return repeated(names, shape, help,
                        [names, &target](const std::vector<std::string>& lists) {
                            target = split_list(names.substr(0, names.find(',')), lists);
                        });
    }

    CLI::Option* flag(const std::string& name, const std::string& help,
                      const std::function<void()>& set) const {
        return command_.add_flag_callback(name, set, help)->group(group_);
    }

private:
    CLI::App& command_;
    std::string group_ = "Options";
};

Type parse_type(const std::string& text);
void add_destination(Options& options, Destination& output);
void add_pattern(const Options& options, lab::Sample& to);
void add_at(Options& options, AtOptions& to);
// For when the other options of `command`, which is rolling, are complete but for the selection.
void complete_at(const CLI::App& command, AggregateOptions& options);
void add_memory(const Options& options, std::int64_t& memory);
// Where a query's results go, and how it runs.
void add_execution(Options& options, AggregateOptions& to);
// reduce, rolling and bucket, each with the options of its query and input, and then any others.
void add_aggregate_commands(CLI::App& app, AggregateOptions& to,
                            const std::function<void(Options&)>& add_more);
// Returns what to run once the command line has been parsed.
Command add_sweep(CLI::App& app, std::span<const char* const> arguments);
void add_device(const Options& options, runtime::Device& device);
// Returns what to run once the command line has been parsed.
Command add_bench(CLI::App& app);

} // namespace windrow::cli
