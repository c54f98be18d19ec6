// The two benchmarks. They need a running StarPU that we own, with a GPU if their work needs one.
#pragma once

#include <functional>

#include "src/lab/bench/cases.hpp"
#include "src/lab/bench/reductions.hpp"

namespace windrow::lab::bench {

struct Settings {
    std::int64_t repeats = 0; // 0: fewer for slow work
    // Gets the tables as they grow.
    std::function<void(const std::string&)> print;
};

struct Findings {
    std::string csv;
    std::vector<std::string> faults; // a sentence for each measurement that had a wrong result

    // Returns the word for a report. `fault` is empty if all was right.
    std::string note(const std::string& measurement, const std::string& fault) {
        if (fault.empty()) {
            return "ok";
        }
        faults.push_back(measurement + ": " + fault);
        return "WRONG";
    }
};

// Measures the ceilings that the cases need, and then each case as a ratio to its own.
Findings run_beside_ceilings(const std::vector<Case>& cases, const Settings& settings);

struct ReduceSweep {
    std::vector<Workload> workloads;
    std::vector<Way> ways;
    std::vector<std::int64_t> rows;
};

Findings run_reduce_sweep(const ReduceSweep& sweep, const Settings& settings);

} // namespace windrow::lab::bench
