// Runs a plan on another program's handles, between that program's own tasks.
#pragma once

#include "src/exec/handles/chunk_source.hpp"

namespace windrow::engine {

// Submits every task without blocking, and returns them sealed. `partition_rows`, or a size chosen
// for 0, applies to rows in host memory. Handles are checked before any task is submitted. If this
// throws, `when_done` is never called. `result_rows` gets the length of the results. With `only`,
// it writes just those, which are whole chunks of vectors, and reads only what they need.
std::shared_ptr<Submission> submit_on_handles(const std::vector<HandleWork>& work,
                                              const Placement& placement,
                                              std::int64_t partition_rows,
                                              Submission::Callback when_done = {},
                                              std::int64_t* result_rows = nullptr,
                                              const std::optional<std::vector<Span>>& only = {});

// Its steps, which a Continuation takes too:

// Places a submission where the inputs are, and seals it after `fill`.
std::shared_ptr<Submission>
submit_checked(const std::vector<CheckedWork>& work, Placement placement,
               Submission::Callback when_done,
               const std::function<void(const std::shared_ptr<Submission>&)>& fill);

// Of a measure that has no order statistics.
Partitioning usual_partitioning(const Measure& measure, const CheckedWork& work, std::int64_t asked,
                                const Placement& placement);

// Has `graph` read `inputs`, for as long as the result lives.
std::vector<ChunkSource> attach_sources(const std::vector<Chunks>& inputs, Graph& graph,
                                        Submission& submission);

// `outputs` begin where a chunk of each of the `results` does.
void submit_outputs(Graph& graph, const ops::RowRanges& ranges, Span outputs,
                    const std::vector<Chunks>& results, Submission& submission);

// Returns the verdict of Submission::withdraw_if_spoilt, or null if no expression can have a fault.
runtime::Handle withdraw_after_faults(const std::vector<HandleWork>& work,
                                      const std::vector<CheckedWork>& checked,
                                      Submission& submission);

} // namespace windrow::engine
