// The command line, parsed.
#pragma once

#include <variant>

#include "src/engine/query.hpp"
#include "src/io/input.hpp"
#include "src/runtime/runtime.hpp"

namespace windrow::cli {

struct Destination {
    std::string path = "-";
    io::Format format = io::Format::csv;
};

// reduce, rolling and bucket.
struct AggregateOptions {
    engine::Query query;
    std::vector<std::string> files;
    io::Selection selection;
    io::TimeOptions times;
    engine::Duration lateness;
    bool drop_late = false;
    io::ReadOptions read;
    Destination output;
    runtime::Device device = runtime::Device::automatic;
    std::int64_t partition_rows = 0;
    std::int64_t memory = 0; // bytes
    std::optional<std::string> stats;
};

enum class Pattern { uniform, normal, walk, ones, ramp };

struct GenerateOptions {
    std::int64_t rows = 1000;
    std::int64_t columns = 1;
    Type type = Type::f64;
    Pattern pattern = Pattern::uniform;
    std::uint64_t seed = 1;
    double missing = 0;
    Destination output;
};

struct InfoOptions {};

// Help or the version, ready to print.
struct Text {
    std::string text;
};

using Command = std::variant<Text, AggregateOptions, GenerateOptions, InfoOptions>;

// Throws a usage Failure.
Command parse_command_line(int argc, const char* const* argv);

} // namespace windrow::cli
