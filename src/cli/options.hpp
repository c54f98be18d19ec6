// The command line, parsed.
#pragma once

#include <functional>

#include "src/io/input.hpp"
#include "src/lab/samples.hpp"
#include "src/plan/query.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::cli {

struct Destination {
    std::string path = "-";
    io::Format format = io::Format::csv;
    bool named = false; // by --to, or by a file's extension

    // A terminal gets a table, unless another format is named.
    Destination for_people() const;
};

// The table of rolling --at. Without `files` there is none.
struct AtOptions {
    std::vector<std::string> files;
    io::Selection selection;
    io::ReadOptions read;
};

// reduce, rolling and bucket.
struct AggregateOptions {
    engine::Query query;
    std::vector<std::string> files;
    io::Selection selection;
    io::TimeOptions times;
    engine::Duration lateness;
    bool drop_late = false;
    std::optional<engine::Duration> idle;
    io::ReadOptions read;
    AtOptions at;
    Destination output;
    runtime::Device device = runtime::Device::automatic;
    std::int64_t partition_rows = 0;
    std::int64_t memory = 0; // bytes
    std::optional<std::string> stats;
    std::optional<std::string> trace;
    std::optional<std::string> graph;
    std::optional<std::string> plot;
};

struct DescribeOptions {
    std::vector<std::string> files;
    io::ReadOptions read;
    Destination output;
    std::int64_t memory = 0;
};

struct GenerateOptions : lab::Sample {
    Destination output;
};

struct InfoOptions {};

// Throws a Failure when it cannot do its job.
using Command = std::function<void()>;

enum class Program { windrow, on_ranks };

struct CommandLine {
    Command run;
    std::optional<AggregateOptions> aggregate = {};
};

// Throws a usage Failure.
CommandLine parse_command_line(int argc, const char* const* argv,
                               Program program = Program::windrow);

} // namespace windrow::cli
