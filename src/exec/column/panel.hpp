// A panel is many short columns. A task for each would cost more to hand over than to do, so a task
// on a core takes many of them, and finds their rows in host memory without handles.
#pragma once

#include "src/exec/stream.hpp"

namespace windrow::engine {

// Whether so many columns or series, of this many rows, are better taken as a panel.
bool is_panel(std::size_t count, std::int64_t rows, const StreamOptions& options);

// Does what compute_in_place does.
void compute_panel(const Plan& plan, const Batch& inputs, const Batch& results,
                   const Placement& placement);

// How many of those each task takes.
std::size_t panel_share(std::size_t count, std::int64_t rows);

// Whether the plan's work on so many series of these rows takes less time than tasks for it would.
bool is_small_call(const Plan& plan, std::int64_t rows, std::int64_t series);
// Does such work on the calling thread. It needs no StarPU.
void compute_here(const Plan& plan, const Batch& inputs, const Batch& results);

// What the rounds of a streamed panel share with those:

// Whether nobody has asked for a GPU, and there are cores.
bool stays_on_cores(const Placement& placement);

// The part of such a task that is of one measure.
class PanelJob {
public:
    // It reads the first `rows` rows of the plan's `columns`.
    PanelJob(const Measure& measure, const std::vector<Array>& columns, std::int64_t rows);

    // The buffer number of `memory`; no_buffer for null.
    int add(const void* memory);
    // `results` has an array for each aggregate.
    void write(Span outputs, const Array* results);
    codelets::Faults run();

    codelets::Arguments arguments;

private:
    std::vector<const void*> buffers_;
};

// Calls `work(measure, first_result)` for the position of each of the plan's measures, which have
// `rows` rows, in a few tasks. Waits for those, and throws what the first measure to fail threw.
void for_each_measure(const Plan& plan, std::int64_t rows, const Placement& placement,
                      const std::function<void(std::size_t, std::size_t)>& work);

} // namespace windrow::engine
