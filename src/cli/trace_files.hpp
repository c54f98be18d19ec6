// --trace and --graph: files in the format of their extension, which are replaced only on success.
#pragma once

#include <deque>
#include <span>

#include "src/cli/options.hpp"
#include "src/io/files/output_file.hpp"
#include "src/runtime/schedule.hpp"

namespace windrow::cli {

class TraceFiles {
public:
    // Throws a usage Failure for an extension of no such format.
    explicit TraceFiles(const AggregateOptions& options);

    // With several, each is that of a rank.
    void write(std::span<const runtime::Schedule> schedules) const;
    void commit();

private:
    using Format = std::string (*)(std::span<const runtime::Schedule>);

    std::deque<std::pair<Format, io::OutputFile>> files_;
};

} // namespace windrow::cli
