// What aggregation tasks cost: their classes for performance models, and guesses for before any
// has been timed.
#pragma once

#include <string>

#include "codelets/arguments.hpp"

struct starpu_task;

namespace windrow::codelets {

// Hashes whatever changes the cost of a task whose cl_arg is `Arguments`.
std::uint32_t footprint_of(starpu_task* task);

// The rows that a task reads.
std::int64_t rows_read(const Arguments& arguments);

// In words, whatever changes the cost of each of those rows.
std::string label_of(const Arguments& arguments);

// Sizes within about a quarter of each other share a class, and so an entry of a performance model.
std::uint32_t size_class(std::int64_t size);

// Seconds on a server's core and on a data-centre GPU, to within a factor of about three.
struct Effort {
    double on_core = 0;
    double on_gpu = 0;
};

constexpr Effort for_a_task{10e-6, 25e-6};

// With `outputs` results for each row.
Effort effort_per_row(const ops::Operator& op, double outputs);
Effort effort_of(const Arguments& arguments);
// Of a task that is not ours.
inline Effort effort_to_read(std::size_t bytes) {
    const auto size = static_cast<double>(bytes);
    return {for_a_task.on_core + size / 5e9, for_a_task.on_gpu + size / 1e12};
}

} // namespace windrow::codelets
