// What a sweep measures: a query, and all of its rows in host memory.
#pragma once

#include "src/exec/stream.hpp"
#include "src/lab/timing.hpp"

namespace windrow::lab::sweep {

struct Workload {
    engine::SharedPlan plan;
    // As a stream takes them. Without keys or a time there is exactly one.
    std::vector<Batch> batches;
    std::int64_t memory = 0;               // the budget, in bytes
    std::optional<std::int64_t> rate = {}; // in place of the point's

    std::int64_t rows() const;
    std::int64_t bytes() const;
    // That lets all its rows in.
    std::int64_t lateness() const;
    // Its query and its size, in short.
    std::string title() const;
};

// A large power of two as such.
std::string count_text(std::int64_t count);

// The same query, for columns that have their final types in `all`.
engine::SharedPlan bound_to(const engine::Plan& plan, const Batch& all);

// Room for all results of a plain query. Throws if they exceed the memory budget.
Batch allocate_results(const Workload& workload);

// The memory of a batch: its values and its validity bytes.
struct Buffer {
    runtime::Bytes memory;
    std::int64_t size;
};
std::vector<Buffer> buffers_of(const Batch& batch);

} // namespace windrow::lab::sweep
