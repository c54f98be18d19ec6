// sweep: some queries under many policies, workers, variables and partition sizes.
#pragma once

#include <map>

#include "src/cli/options.hpp"
#include "src/lab/sweep/sweep.hpp"

namespace windrow::cli {

struct SweptQuery {
    AggregateOptions aggregate;
    lab::Sample sample{.rows = 1 << 24};   // if there are no files
    std::optional<std::int64_t> rate = {}; // in place of the point's
};

struct SweepOptions {
    SweptQuery first; // with the options of the whole sweep that other commands have too
    std::vector<SweptQuery> others;
    lab::sweep::Design design;
    std::vector<std::string> mixes;
    std::vector<std::string> policies;
    std::optional<std::string> csv;
    std::optional<std::string> runs;
    std::optional<std::string> chart;
    std::optional<std::string> calibration;
    std::vector<std::string> arguments; // of the process
};

void run(SweepOptions options);

// These depend on the machine and on the variables, and refuse what it cannot do.
std::vector<runtime::Mix> mixes_of(const SweepOptions& options);
std::vector<std::string> policies_of(const SweepOptions& options);

// Of --env. Throws a usage Failure for a value that StarPU could not take.
lab::sweep::Variable parse_variable(const std::string& text);
// Refuses variables that contradict each other or an option, and warns of those that nothing reads.
void check_variables(const SweepOptions& options);

// A query's files, which can be read as often as it takes. It keeps what comes through pipes.
class Rereadable {
public:
    void keep(AggregateOptions& options);
    // Before each reading.
    void rewind() const;

private:
    std::map<std::string, File> copies_;
    std::optional<std::int64_t> start_of_standard_input_;
};

// StarPU must be running.
lab::sweep::Workload load_workload(const SweptQuery& query);

} // namespace windrow::cli
