// The options that say what the input is, and how it is read.
#pragma once

#include "src/cli/declare.hpp"

namespace windrow::cli {

void add_input(Options& options, std::vector<std::string>& files, io::ReadOptions& to);
// Once all are parsed: replaces each folder by its data files.
void list_folders(std::vector<std::string>& files, io::ReadOptions& to);

} // namespace windrow::cli
