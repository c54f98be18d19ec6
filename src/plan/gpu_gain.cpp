#include "src/plan/gpu_gain.hpp"

#include <algorithm>
#include <map>

#include "codelets/effort.hpp"
#include "src/plan/aggregates.hpp"

namespace windrow::engine {
namespace {

// To start and stop CUDA, load the kernels and pin the buffers.
constexpr double gpu_start_seconds = 0.5;
// What each value that crosses the bus adds to a run.
constexpr double bus_seconds = 0.25e-9;

} // namespace

bool gpu_pays(const Query& query, std::int64_t values, int cores) {
    values /= static_cast<std::int64_t>(1 + query.keys + (query.timing ? 1 : 0));
    const bool few_outputs = query.window.over_time() && query.window.shape == Shape::bucket;
    const double outputs =
        few_outputs ? 0 : 1 / static_cast<double>(query.window.ranges(values).step);
    std::map<std::string_view, double> passes; // aggregates share their operator's
    for (const std::string& name : query.aggregates) {
        const ops::Operator op = look_up(query, name, Type::f64).aggregate.op;
        passes[op.name] = codelets::effort_per_row(op, outputs).on_core;
    }
    double on_cores = 0;
    for (const auto& [name, seconds] : passes) {
        on_cores += seconds / cores;
    }
    const double with_gpu =
        bus_seconds * (1 + outputs * static_cast<double>(query.aggregates.size()));
    return static_cast<double>(values) * (on_cores - with_gpu) > gpu_start_seconds;
}

} // namespace windrow::engine
