// What several ranks can do. Each check throws a usage Failure that says so.
#pragma once

#include "src/cli/options.hpp"
#include "src/plan/plan.hpp"

namespace windrow::mpi {

constexpr const char* scope =
    "windrow-mpi runs reduce, rolling and bucket, over rows or a sorted time column, from "
    "uncompressed NPY or raw files to NPY, raw, CSV or TSV, with quantiles and ranks only of "
    "bounded windows";

Failure unsupported(const std::string& what);

// From the command line alone.
void check_query(const cli::AggregateOptions& options);
// Needs the runtime.
void check_files(const cli::AggregateOptions& options);

engine::SharedPlan checked(engine::SharedPlan plan);

} // namespace windrow::mpi
