// --stats: how the work was split, and what it cost.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/exec/placement.hpp"
#include "src/io/files/output_file.hpp"
#include "src/runtime/schedule.hpp"

namespace windrow::cli {

// The processes of one run, which all report together.
struct Ranks {
    int count;
    bool first; // it writes the report
    std::int64_t bytes_sent;
    std::function<void(std::span<std::int64_t>)> sum;
    std::function<std::vector<runtime::Schedule>(const runtime::Schedule&)> gather; // for the first
};

class Stats {
public:
    // Starts the clock. "-" means a table on standard error.
    explicit Stats(const std::string& path);

    // Call once StarPU runs, before the first task.
    engine::Tally* begin();
    // Call while StarPU still runs.
    void report(std::int64_t rows, std::int64_t partition_rows,
                const std::optional<Ranks>& ranks = {});
    void commit();

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point started_ = Clock::now();
    Clock::time_point begun_;
    std::optional<io::OutputFile> file_;
    engine::Tally tally_;
};

} // namespace windrow::cli
