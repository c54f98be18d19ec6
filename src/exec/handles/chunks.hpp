// A column that lives in another program's vector handles, or a panel in its matrix handle.
#pragma once

#include <string>
#include <vector>

#include "src/exec/column/graph.hpp"

namespace windrow::engine {

// Consecutive chunks of one column. `valid` is empty, or has one byte per row in the same chunks.
struct HandleColumn {
    std::vector<starpu_data_handle_t> values;
    std::vector<starpu_data_handle_t> valid;
};

enum class Accept { vectors, matrices_too };

class Chunks {
public:
    // Throws a Failure, which names the column as `what`, for handles that tasks cannot use.
    Chunks(const HandleColumn& column, Type type, const std::string& what,
           Accept accept = Accept::vectors);

    std::int64_t rows() const { return chunks_.empty() ? 0 : chunks_.back().span.hi; }
    // Of a panel; else 0.
    std::int64_t series() const { return chunks_.empty() ? 0 : chunks_.front().series; }
    // The chunks that have rows.
    const std::vector<Slice>& all() const { return chunks_; }
    // The positions in all() of the chunks that overlap `rows`.
    Span overlapping(Span rows) const;

    // The same rows as those from `first` on, behind some `earlier` ones, which may have gaps.
    Chunks after(std::vector<Slice> earlier, std::int64_t first) const;

    // Whether StarPU can partition chunk `index`: it must have a home in host memory.
    bool can_partition(std::size_t index) const;
    // True when no GPU has the rows, and no task that might leave them on one is still to run.
    bool settled_on_host() const;
    // True when a GPU has all the rows now.
    bool is_on_gpu() const;

    // Views of `spans`, which lie in chunk `index` and may overlap if they are only read. Submit
    // their tasks, and then let them go: the chunk is whole again after those tasks.
    std::vector<Slice> partition(std::size_t index, const std::vector<Span>& spans) const;
    // The same for some `series` of a panel.
    std::vector<Slice> partition_panel(const std::vector<Span>& series) const;

private:
    Chunks() = default;

    std::vector<Slice> chunks_;
};

// Throws if no task can use the handle as it is.
void check_usable(starpu_data_handle_t handle, const std::string& what);

// Throws unless the results have their handles to themselves.
void check_distinct(const std::vector<HandleColumn>& inputs,
                    const std::vector<HandleColumn>& results);

// A measure, and the handles that it is to read and write: a column for each of its inputs, and for
// each aggregate.
struct HandleWork {
    struct Input {
        std::string name;
        Type type;
        HandleColumn handles;
    };

    const Measure& measure;
    std::vector<Input> inputs;
    std::vector<HandleColumn> results;
};

struct CheckedWork {
    std::vector<Chunks> inputs;
    std::vector<Chunks> results;

    std::int64_t rows() const { return inputs.front().rows(); }
    std::int64_t series() const { return results.front().series(); }
};

// Throws unless all handles are usable, inputs are of one length, and results have their handles to
// themselves.
std::vector<CheckedWork> check(const std::vector<HandleWork>& work, Accept accept);
// Throws unless each result has one of these `lengths`. Default: an element for each window.
void check_results(const std::vector<HandleWork>& work, const std::vector<CheckedWork>& checked,
                   std::optional<Span> lengths = {});

} // namespace windrow::engine
