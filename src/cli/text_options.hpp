// The options that override what is detected in a text file.
#pragma once

#include "src/cli/declare.hpp"

namespace windrow::cli {

// `to` must outlive the parsing of the command line.
void add_text_options(Options& options, io::ReadOptions& to);

} // namespace windrow::cli
