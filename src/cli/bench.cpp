#include "src/cli/declare.hpp"

namespace windrow::cli {

Command add_bench(CLI::App& /*app*/) { return {}; }

} // namespace windrow::cli
