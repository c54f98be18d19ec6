// Gives tasks the rows of another program's handles.
#pragma once

#include <map>

#include "src/exec/handles/chunks.hpp"

namespace windrow::engine {

// A task reads a whole chunk, which costs nothing where the chunk already is. When host rows are
// shared out with a GPU, chunks are partitioned, so that only what its tasks read crosses the bus.
class ChunkSource final : public RowSource {
public:
    // `halo` is how far a task reads into its neighbours. Without it, nothing is partitioned.
    ChunkSource(const Chunks& chunks, Partitioning partitioning, std::optional<std::int64_t> halo,
                Submission& submission);

    void slice(Span rows, std::vector<Slice>& slices) override;
    // Submits tasks that copy `rows` to a handle of their own, widened.
    Slice copy(Span rows) { return gather(rows, views_of(rows)); }

private:
    std::vector<Slice> views_of(Span rows);
    const std::vector<Slice>& partitions_of(std::size_t index);
    Slice gather(Span rows, const std::vector<Slice>& views);

    const Chunks& chunks_;
    Partitioning partitioning_;
    std::optional<std::int64_t> halo_;
    Submission& submission_;
    std::map<std::size_t, std::vector<Slice>> partitions_;
};

} // namespace windrow::engine
