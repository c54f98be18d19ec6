// The options that override what is detected in a text file.
#pragma once

#include "src/io/reader.hpp"

namespace CLI {
class App;
}

namespace windrow::cli {

// `to` must outlive the parsing of `command`.
void add_text_options(CLI::App& command, io::ReadOptions& to);

} // namespace windrow::cli
