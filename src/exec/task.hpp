// One aggregation task, being put together.
#pragma once

#include <optional>
#include <vector>

#include "codelets/arguments.hpp"
#include "src/core/failure.hpp"
#include "src/runtime/array.hpp"
#include "src/runtime/handle.hpp"

namespace windrow::engine {

// Part of a column. Element 0 of the handles is row, or output, `span.lo`.
struct Slice {
    runtime::Handle values;
    runtime::Handle valid; // optional
    Span span;
    Type type = Type::f64;
    std::int64_t series = 0; // the lines of handles that are matrices
};

using runtime::Buffers;

struct Task {
    codelets::Arguments arguments;
    Buffers buffers;

    Task() = default;
    Task(const codelets::Arguments& arguments, Buffers buffers)
        : arguments(arguments), buffers(std::move(buffers)) {}

    // The buffer number of `handle`; no_buffer for a null one.
    int add(const runtime::Handle& handle, starpu_data_access_mode mode);
    // That a device must hold to run it.
    std::size_t bytes() const;
    void read(std::size_t input, const std::vector<Slice>& pieces);
    // Makes it evaluate `outputs` into `results`, one slice for each aggregate.
    void write(const ops::RowRanges& ranges, Span outputs, const std::vector<Slice>& results);
};

// Room for the summary of `rows` that tasks with these arguments read or write.
runtime::Handle summary_vector(const codelets::Arguments& arguments, Span rows);

// Scratch memory for CUDA kernels. One handle serves all workers: each gets its own copy, once.
class Scratch {
public:
    // Call when the task is otherwise complete.
    void attach(Task& task);

private:
    runtime::Handle handle_;
    std::size_t bytes_ = 0;
};

// What went wrong, if a task for the measure `name` over `ranges` says that anything did. Of a
// panel, `series_outputs` are the outputs of each series.
std::optional<Failure> failure_in(const codelets::Faults& faults, const ops::RowRanges& ranges,
                                  const std::string& name, std::int64_t series_outputs = 0);
// `whose` says what the rows are counted in, if not in the input.
Failure overflow_failure(const std::string& column, Span rows, const std::string& whose);
Failure kernel_failure(const char* reason);

} // namespace windrow::engine
