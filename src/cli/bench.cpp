#include "src/cli/declare.hpp"

namespace windrow::cli {

Command add_bench(CLI::App& app) {
    app.add_subcommand("bench");
    return {};
}

} // namespace windrow::cli
