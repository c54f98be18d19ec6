// Which files a run may write over.
#pragma once

#include "src/cli/options.hpp"

namespace windrow::cli {

struct ReportOption {
    std::string_view name;
    std::optional<std::string> path; // "-" is no file
};

// Whether the output has every row and column of the first input, unless its reader leaves out
// lines.
bool copies_first_input(const AggregateOptions& options);
// For when it does: throws a usage Failure if the output is that file.
void refuse_replacing_first(const AggregateOptions& options);

// Throws a usage Failure if the output or a report would change an input, if two of them are one
// file, or if a report would replace anything but a report. The output may replace the first input
// if it `has_first`. "-" is standard input or output.
void check_overwrites(const std::vector<std::string>& inputs, const std::string& output,
                      const std::vector<ReportOption>& reports, bool has_first = false);

} // namespace windrow::cli
